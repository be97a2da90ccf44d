// Imported by the modules that read a variable as they load, where Deno would otherwise prompt or throw.
import { checkRuntime } from './current.js';

checkRuntime();
