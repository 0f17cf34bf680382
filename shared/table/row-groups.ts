import { gzipSync } from 'node:zlib';
import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import { textNotAbove, textNotBelow } from './text-bounds.ts';

export interface RowGroup {
  /** The top-level column at a place, with a cell for each row. */
  at(place: number): unknown[] | undefined;
  /** Asks for a dictionary. The writer judges by a sample of 1,000 cells, which misses a few thousand texts that recur. */
  repeatsTexts?(place: number): boolean;
}

const COMPRESSORS = { GZIP: (page: Uint8Array): Uint8Array => gzipSync(page, { level: 1 }) };

type Statistics = NonNullable<ParquetWriter['row_groups'][number]['columns'][number]['meta_data']>['statistics'];

/** Writes one Parquet file, and hands its bytes over a row group at a time. */
export class RowGroupWriter {
  readonly #names: string[];
  readonly #bytes = new ByteWriter();
  readonly #writer: ParquetWriter;

  /** `names` are those of the top-level columns. */
  constructor(names: string[], schema: SchemaElement[], codec: 'SNAPPY' | 'GZIP' = 'SNAPPY') {
    this.#names = names;
    this.#writer = new ParquetWriter({ writer: this.#bytes, schema, codec, compressors: COMPRESSORS });
  }

  /** With the statistics of each column, once the file is written. */
  get rowGroups(): ParquetWriter['row_groups'] {
    return this.#writer.row_groups;
  }

  async *encode(groups: AsyncIterable<RowGroup>): AsyncIterable<Uint8Array> {
    for await (const group of groups) {
      const columnData = this.#names.map((name, place) => ({
        name,
        // The writer takes one column at a time, so only that one is in memory with all its nulls.
        get data(): unknown[] {
          return group.at(place) as unknown[];
        },
        encoding: group.repeatsTexts?.(place) ? ('RLE_DICTIONARY' as const) : undefined,
        offsetIndex: false,
      }));
      await this.#writer.write({ columnData, rowGroupSize: group.at(0)?.length });
      for (const { meta_data } of this.rowGroups.at(-1)?.columns ?? []) shortenBounds(meta_data?.statistics);
      yield this.#drain();
    }
    await this.#writer.finish();
    yield this.#drain();
  }

  #drain(): Uint8Array {
    const written = new Uint8Array(this.#bytes.getBuffer());
    this.#bytes.index = 0;
    return written;
  }
}

/** The writer would hold two whole texts for each column of each group until the file ends, and only then cut them. */
function shortenBounds(statistics: Statistics): void {
  if (typeof statistics?.min_value !== 'string' || typeof statistics.max_value !== 'string') return;
  const { min_value: least, max_value: most } = statistics;
  statistics.min_value = textNotAbove(least);
  statistics.max_value = textNotBelow(most) ?? most;
  if (statistics.min_value !== least) statistics.is_min_value_exact = false;
  if (statistics.max_value !== most) statistics.is_max_value_exact = false;
}
