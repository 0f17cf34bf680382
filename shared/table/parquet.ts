import type { SchemaElement } from 'hyparquet-writer';
import type { ScalarType } from '../config/table-schema.ts';
import type { Json } from '../core/json.ts';
import { Records } from './records.ts';
import { RowGroupWriter } from './row-groups.ts';
import type { RowMaker } from './rows.ts';
import { allColumns, type Column, leavesOf, type TableSchema } from './schema.ts';
import { SparseColumns } from './sparse-columns.ts';

export const PARQUET_LIMITS = {
  /** A row group is built in memory. Each of its columns costs a reader a seek, so that of a wide table may be larger. */
  groupBytes: 16 * 1024 * 1024,
  groupBytesPerColumn: 3 * 1024,
  /** A file is held until it ends, and so is the metadata of its chunks: one for each column of each group. */
  fileBytes: 32 * 1024 * 1024,
  fileChunks: 30_000,
};

type Storage = Omit<SchemaElement, 'name'>;

const TEXT: Storage = { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } };
const STORAGE: Record<Exclude<ScalarType['kind'], 'decimal'>, Storage> = {
  string: TEXT,
  json: TEXT,
  long: { type: 'INT64' },
  double: { type: 'DOUBLE' },
  boolean: { type: 'BOOLEAN' },
  date: { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } },
  timestamp: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MICROS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MICROS' },
  },
};

/** Iceberg prescribes the smallest storage that holds the digits and a sign. */
function decimalStorage(precision: number, scale: number): Storage {
  const decimal: Storage = {
    converted_type: 'DECIMAL',
    logical_type: { type: 'DECIMAL', precision, scale },
    precision,
    scale,
  };
  if (precision <= 18) return { ...decimal, type: precision <= 9 ? 'INT32' : 'INT64' };
  return { ...decimal, type: 'FIXED_LEN_BYTE_ARRAY', type_length: Math.ceil((precision * Math.log2(10) + 1) / 8) };
}

function elementsOf({ id, name, type }: Column): SchemaElement[] {
  const own = { name, field_id: id, repetition_type: 'OPTIONAL' } as const;
  if (type.kind === 'struct') return [{ ...own, num_children: type.fields.length }, ...type.fields.flatMap(elementsOf)];
  if (type.kind === 'list') {
    return [
      { ...own, num_children: 1, converted_type: 'LIST', logical_type: { type: 'LIST' } },
      { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
      ...elementsOf(type.element),
    ];
  }
  return [{ ...own, ...(type.kind === 'decimal' ? decimalStorage(type.precision, type.scale) : STORAGE[type.kind]) }];
}

/** One Parquet file with all of a schema's columns. */
export class ParquetFile {
  readonly #rows: RowMaker;
  readonly #leaves: number;
  readonly #writer: RowGroupWriter;

  constructor(schema: TableSchema, rows: RowMaker) {
    const columns = allColumns(schema);
    const elements = [{ name: 'table', num_children: columns.length }, ...columns.flatMap(elementsOf)];
    this.#rows = rows;
    this.#leaves = leavesOf(columns).length;
    this.#writer = new RowGroupWriter(
      columns.map(({ name }) => name),
      elements,
      // Node's own gzip is faster than the writer's Snappy, which is JavaScript, and its files are smaller.
      'GZIP',
    );
  }

  get rowGroups(): RowGroupWriter['rowGroups'] {
    return this.#writer.rowGroups;
  }

  get records(): number {
    return this.rowGroups.reduce((sum, { num_rows }) => sum + Number(num_rows), 0);
  }

  /** All the records, however large that makes the file. */
  encode(blocks: AsyncIterable<Buffer>): AsyncIterable<Uint8Array> {
    return this.#writer.encode(this.#groupsOf(new Records(blocks)));
  }

  /** As many of the records as a file can take in bounded memory. */
  async fill(records: Records): Promise<Buffer> {
    const parts: Uint8Array[] = [];
    let bytes = 0;
    const { fileBytes, fileChunks } = PARQUET_LIMITS;
    const isFull = (): boolean => bytes >= fileBytes || this.rowGroups.length * this.#leaves >= fileChunks;
    for await (const part of this.#writer.encode(this.#groupsOf(records, isFull))) {
      parts.push(part);
      bytes += part.length;
    }
    return Buffer.concat(parts);
  }

  #groupsOf(records: Records, isFull?: () => boolean): AsyncIterable<SparseColumns> {
    return groupsOf(records, this.#leaves, (group, record) => this.#rows.addRow(group, record), isFull);
  }
}

/**
 * Each record becomes cells at once, since records that wait for their group cost the garbage collector dearly.
 * `addRow` returns the row's weight.
 */
export async function* groupsOf(
  records: Records,
  leaves: number,
  addRow: (group: SparseColumns, record: Json) => number,
  isFull?: () => boolean,
): AsyncIterable<SparseColumns> {
  const group = new SparseColumns();
  while (!isFull?.() && (await records.hasMore())) {
    let room = PARQUET_LIMITS.groupBytes + PARQUET_LIMITS.groupBytesPerColumn * leaves;
    while (room > 0 && (records.isAtHand || (await records.hasMore()))) room -= addRow(group, records.take());
    yield group;
    group.clear();
  }
}
