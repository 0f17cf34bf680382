const CELL_BYTES = 32;

/** About what a cell takes in memory, without the cells inside it. */
export function weightOf(cell: unknown): number {
  return typeof cell === 'string' ? CELL_BYTES + cell.length : CELL_BYTES;
}

/** Rows that are held by column. A null takes no room, so a wide table's row group costs only by its values. */
export class SparseColumns {
  /** The number of rows that are finished. */
  rows = 0;
  readonly #columns: { rows: number[]; cells: unknown[] }[] = [];

  /** Sets a cell of the row in hand. */
  put(place: number, cell: unknown): void {
    if (cell === null) return;
    this.#columns[place] ??= { rows: [], cells: [] };
    const { rows, cells } = this.#columns[place];
    rows.push(this.rows);
    cells.push(cell);
  }

  endRow(): void {
    this.rows++;
  }

  clear(): void {
    this.rows = 0;
    this.#columns.length = 0;
  }

  /** Whether it is a column of texts, of which at most half are distinct. */
  repeatsTexts(place: number): boolean {
    const cells = this.#columns[place]?.cells;
    if (typeof cells?.[0] !== 'string') return false;
    const distinct = new Set<unknown>();
    return cells.every((cell) => distinct.add(cell).size <= cells.length / 2);
  }

  /** A column with a cell for each row. */
  at(place: number): unknown[] {
    const { rows = [], cells = [] } = this.#columns[place] ?? {};
    if (cells.length === this.rows) return cells;
    const column = new Array<unknown>(this.rows).fill(null);
    for (let index = 0; index < cells.length; index++) column[rows[index] as number] = cells[index];
    return column;
  }
}
