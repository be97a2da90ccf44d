/** Ctrl-D, which is all that a terminal has for end of file. */
export const END_OF_FILE_KEY = 4;

/** The bytes that end a line at a terminal: line feed, Enter, Ctrl-C and the end-of-file key. */
export const LINE_ENDS: readonly number[] = [0x0a, 0x0d, 0x03, END_OF_FILE_KEY];
