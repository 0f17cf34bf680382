import type { ParquetFile } from '../parquet.ts';
import { allColumns, type Column, type ColumnType, leavesOf, type TableSchema } from '../schema.ts';
import { textNotAbove, textNotBelow } from '../text-bounds.ts';

// As in Iceberg's own writers, so that a wide table does not swell the manifests.
const MOST_COLUMNS = 100;

type Bound = string | number | bigint | boolean;

export interface ColumnStatistics {
  id: number;
  bytes: number;
  values: number;
  nulls: number;
  isDouble: boolean;
  lower?: Buffer;
  upper?: Buffer;
}

/** What lets an engine skip a file, from what the Parquet writer found for each row group. */
export function statisticsOf(schema: TableSchema, rowGroups: ParquetFile['rowGroups']): ColumnStatistics[] {
  const places = new Map(leavesOf(allColumns(schema)).map(({ id }, place) => [id, place]));
  return outsideLists(allColumns(schema))
    .slice(0, MOST_COLUMNS)
    .map(({ id, type }) => {
      const chunks = rowGroups.flatMap(({ columns }) => columns[places.get(id) as number]?.meta_data ?? []);
      const total = (amountOf: (chunk: (typeof chunks)[number]) => bigint | undefined): number =>
        chunks.reduce((sum, chunk) => sum + Number(amountOf(chunk)), 0);
      const bounds = chunks
        .flatMap(({ statistics }) => [statistics?.min_value, statistics?.max_value] as (Bound | undefined)[])
        .filter((bound) => bound !== undefined)
        .sort(compare);
      const [least, most] = [bounds[0], bounds.at(-1)];
      return {
        id,
        bytes: total((chunk) => chunk.total_compressed_size),
        values: total((chunk) => chunk.num_values),
        nulls: total((chunk) => chunk.statistics?.null_count),
        isDouble: type.kind === 'double',
        lower: encodeBound(type, typeof least === 'string' ? textNotAbove(least) : least),
        upper: encodeBound(type, typeof most === 'string' ? textNotBelow(most) : most),
      };
    });
}

function outsideLists(columns: Column[]): Column[] {
  return columns.flatMap((column) => {
    if (column.type.kind === 'struct') return outsideLists(column.type.fields);
    return column.type.kind === 'list' ? [] : column;
  });
}

/** Text is ordered by its UTF-8, and -0 comes before 0. */
function compare(one: Bound, other: Bound): number {
  if (typeof one === 'string') return Buffer.compare(Buffer.from(one), Buffer.from(other as string));
  return one === other ? Number(Object.is(other, -0)) - Number(Object.is(one, -0)) : one < other ? -1 : 1;
}

/** Iceberg's binary form of a single value. */
function encodeBound({ kind }: ColumnType, bound: Bound | undefined): Buffer | undefined {
  if (bound === undefined) return undefined;
  if (typeof bound === 'string') return Buffer.from(bound);
  if (typeof bound === 'boolean') return Buffer.of(Number(bound));
  if (kind === 'decimal') return twosComplement(bound as bigint);
  const bytes = Buffer.alloc(kind === 'date' ? 4 : 8);
  if (kind === 'date') bytes.writeInt32LE(bound as number);
  else if (kind === 'double') bytes.writeDoubleLE(bound as number);
  else bytes.writeBigInt64LE(bound as bigint);
  return bytes;
}

/** Big-endian, in as few bytes as hold it. */
function twosComplement(value: bigint): Buffer {
  let bits = 8;
  while (BigInt.asIntN(bits, value) !== value) bits += 8;
  return Buffer.from(
    BigInt.asUintN(bits, value)
      .toString(16)
      .padStart(bits / 4, '0'),
    'hex',
  );
}
