// What the portable path starts in a command's place, when it cannot start the command itself.
import { becomeCommand } from '../os/portable/spawn/exec-helper-program.js';

becomeCommand(Number(process.argv[2]), Number(process.argv[3]));
