/** What a run's terminal shows. Rows and columns count from 1. */
export interface Screen {
  readonly cols: number;
  readonly rows: number;
  /** One line for each row, without the blanks at the end of a row or of the screen. Secrets are scrubbed. */
  readonly text: string;
  readonly cursor: { readonly row: number; readonly column: number; readonly visible: boolean };
  /** The text in reverse video, by which many programs mark the selected item. */
  readonly highlighted: readonly { readonly row: number; readonly column: number; readonly text: string }[];
  /** A program such as vim, less or top is painting the whole screen, so its output is no list of lines. */
  readonly fullScreen: boolean;
}
