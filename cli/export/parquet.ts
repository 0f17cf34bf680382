import type { SchemaElement } from 'hyparquet-writer';
import type { Json } from '../../shared/core/json.ts';
import type { Dataset } from '../../shared/dataset/dataset.ts';
import { fieldsOf } from '../../shared/records/gained-fields.ts';
import { groupsOf } from '../../shared/table/parquet.ts';
import { Records } from '../../shared/table/records.ts';
import { RowGroupWriter } from '../../shared/table/row-groups.ts';
import { type SparseColumns, weightOf } from '../../shared/table/sparse-columns.ts';
import { ColumnProfile, type ColumnType } from './column-type.ts';
import { distinctNames, findColumns } from './table.ts';

interface Column extends ColumnType {
  field: string;
  name: string;
}

export async function* encodeParquet(dataset: Dataset): AsyncIterable<Uint8Array> {
  const columns = await typedColumns(dataset);
  const schema: SchemaElement[] = [
    { name: 'root', num_children: columns.length },
    ...columns.map(({ name, element }): SchemaElement => ({ name, repetition_type: 'OPTIONAL', ...element })),
  ];
  const names = columns.map(({ name }) => name);
  const groups = groupsOf(new Records(dataset.blocks()), columns.length, rowAdder(columns));
  yield* new RowGroupWriter(names, schema).encode(groups);
}

async function typedColumns(dataset: Dataset): Promise<Column[]> {
  const profiles = new Map<string, ColumnProfile>();
  const profileOf = (field: string): ColumnProfile => {
    if (!profiles.has(field)) profiles.set(field, new ColumnProfile());
    return profiles.get(field) as ColumnProfile;
  };
  const fields = await findColumns(dataset, (field, value) => profileOf(field).see(value));
  // Athena, Spark and DuckDB ignore the case of names, and need one.
  const names = distinctNames(
    fields.map((field) => field || '_'),
    (name) => name.toLowerCase(),
  );
  return fields.map((field, index) => ({ field, name: names[index] as string, ...profileOf(field).type() }));
}

function rowAdder(columns: Column[]): (group: SparseColumns, record: Json) => number {
  const places = new Map(columns.map(({ field }, place) => [field, place]));
  return (group, record) => {
    let weight = weightOf(null);
    for (const [field, value] of Object.entries(fieldsOf(record))) {
      if (value === null) continue;
      const place = places.get(field) as number;
      const cell = (columns[place] as Column).convert(value);
      group.put(place, cell);
      weight += weightOf(cell);
    }
    group.endRow();
    return weight;
  };
}
