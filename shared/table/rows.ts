import type { DeclaredColumn } from '../config/table-schema.ts';
import { isObject, type Json, type JsonObject, stringifyJson } from '../core/json.ts';
import { jsonPath } from '../select/json-path.ts';
import { type Convert, converterFor } from './scalars.ts';
import {
  type Column,
  childrenOf,
  declaredKeys,
  fieldReader,
  isTextWithAttributes,
  leavesOf,
  type TableRules,
  type TableSchema,
  XML_TEXT,
} from './schema.ts';
import { SparseColumns, weightOf } from './sparse-columns.ts';

/** Of the columns with rescued values, and of the empty fields without a column, how many are noted. */
export const MOST_NOTED = 100;
const OTHER_FIELDS = 'fields without a column';
/** What a struct or a list takes in memory beyond a plain cell, even an empty one. */
const NESTED_BYTES = 128;
/** What the writer adds for each element of a list, null or not, since it has them all in hand at once. */
const ELEMENT_BYTES = 64;

/** It inherits nothing, so that a field named `constructor` or `__proto__` is like any other. */
class Cells {
  [name: string]: unknown;
}
Object.setPrototypeOf(Cells.prototype, null);
Reflect.deleteProperty(Cells.prototype, 'constructor');

/** Turns records into the cells of a schema's columns. Whatever does not fit goes to `_rescued`. */
export class RowMaker {
  /** How many values were rescued, by column. */
  readonly rescued: Map<string, number> = new Map();
  /** The fields that were only an empty list or object, and have no column yet. See `waitingName`. */
  readonly waiting: Set<string> = new Set();
  /** The cells that lists have added to the rows' own. Each takes time to write, null or not. */
  listCells = 0;
  readonly #rules: TableRules;
  readonly #width: number;
  readonly #declaredKeys: Set<string>;
  readonly #fieldsOf: (record: Json) => JsonObject;
  readonly #declared: { place: number; read: (record: Json) => Json | undefined; convert: Convert }[] = [];
  readonly #inferred = new Map<string, { place: number; convert: Convert }>();
  /** Of the value in hand, its index in each list that it is in. */
  readonly #indexes: number[] = [];
  #misfits: Cells | undefined;
  /** Of the row in hand. */
  #bytes = 0;

  constructor({ columns }: TableSchema, rules: TableRules) {
    this.#rules = rules;
    this.#width = columns.length + 1;
    this.#declaredKeys = declaredKeys(rules);
    this.#fieldsOf = fieldReader(rules);
    for (const [place, column] of columns.entries()) {
      const convert = this.#converter(column, column.name);
      if (column.declared) this.#declared.push({ place, convert, read: readerFor(column.declared, rules) });
      else this.#inferred.set(column.key as string, { place, convert });
    }
  }

  /** Whether a field had a value and no column. */
  get lacksColumns(): boolean {
    return this.rescued.size > 0 && this.rescued.has(OTHER_FIELDS);
  }

  /** For each column, `_rescued` last, a cell for each record. */
  columnsOf(records: Json[]): unknown[][] {
    const columns = new SparseColumns();
    for (const record of records) this.addRow(columns, record);
    return Array.from({ length: this.#width }, (_, place) => columns.at(place));
  }

  /** Returns about how many bytes of memory the row takes. */
  addRow(columns: SparseColumns, record: Json): number {
    this.#bytes = weightOf(null);
    for (const { place, read, convert } of this.#declared) columns.put(place, convert(read(record) ?? null));
    const fields = this.#rules.others === 'add' ? this.#fieldsOf(record) : {};
    for (const key in fields) {
      const column = this.#inferred.get(key);
      if (column) columns.put(column.place, column.convert(fields[key] as Json));
      else if (!this.#declaredKeys.has(key)) this.#withoutColumn(0, '', key, fields[key] as Json);
    }
    if (this.#misfits) columns.put(this.#width - 1, this.#weighed(stringifyJson(this.#misfits)));
    this.#misfits = undefined;
    columns.endRow();
    return this.#bytes;
  }

  #weighed(cell: unknown): unknown {
    this.#bytes += weightOf(cell);
    return cell;
  }

  /** `label` names the column, as in `lines[].price`. */
  #converter(column: Column, label: string): Convert {
    const { type } = column;
    const { blankIsNull } = this.#rules;
    const convert =
      type.kind === 'struct'
        ? this.#structConverter(column, label)
        : type.kind === 'list'
          ? this.#listConverter(type.element, label)
          : converterFor(type, column.declared, blankIsNull);
    return (value) => {
      if (value === null || (blankIsNull && value === '')) return null;
      return this.#weighed(convert(value) ?? this.#rescue(label, this.#withIndexes(label), value));
    };
  }

  #structConverter(struct: Column, label: string): Convert {
    const fields = new Map(
      childrenOf(struct).map((field) => [
        field.key,
        { name: field.name, convert: this.#converter(field, `${label}.${field.name}`) },
      ]),
    );
    return (value) => {
      if (!isObject(value)) return undefined;
      const cells = new Cells();
      this.#bytes += NESTED_BYTES;
      for (const key in value) {
        const field = fields.get(key);
        if (field) {
          const cell = field.convert(value[key] as Json);
          if (cell !== null) cells[field.name] = cell;
        } else {
          this.#withoutColumn(struct.id, label, key, value[key] as Json);
        }
      }
      return cells;
    };
  }

  #listConverter(element: Column, label: string): Convert {
    const convert = this.#converter(element, `${label}[]`);
    const leaves = leavesOf([element]).length;
    return (value) => {
      if (!Array.isArray(value) && !this.#rules.isXml) return undefined;
      const level = this.#indexes.push(0) - 1;
      const cells = (Array.isArray(value) ? value : [value]).map((entry, index) => {
        this.#indexes[level] = index;
        return convert(entry);
      });
      this.#indexes.pop();
      this.#bytes += NESTED_BYTES + ELEMENT_BYTES * cells.length;
      if (cells.length > 1) this.listCells += (cells.length - 1) * leaves;
      return cells;
    };
  }

  #withoutColumn(parentId: number, label: string, key: string, value: Json): void {
    if (!this.#isEmpty(value)) this.#rescue(OTHER_FIELDS, `${this.#withIndexes(label)}[${JSON.stringify(key)}]`, value);
    else if (value && this.waiting.size < MOST_NOTED) this.waiting.add(waitingName(parentId, key));
  }

  #isEmpty(value: Json): boolean {
    if (value === null || (value === '' && this.#rules.blankIsNull)) return true;
    return (
      (Array.isArray(value) || isObject(value)) &&
      Object.values(value as JsonObject).every((inner) => this.#isEmpty(inner))
    );
  }

  #withIndexes(label: string): string {
    let level = 0;
    return label.replaceAll('[]', () => `[${this.#indexes[level++]}]`);
  }

  #rescue(column: string, place: string, value: Json): null {
    this.#misfits ??= new Cells();
    this.#misfits[place] = value;
    const noted = this.rescued.has(column) || this.rescued.size < MOST_NOTED ? column : 'other columns';
    this.rescued.set(noted, (this.rescued.get(noted) ?? 0) + 1);
    return null;
  }
}

/** A file that lacks this field is written again when it gets a column, so that `[]` does not stay null. */
function waitingName(parentId: number, key: string): string {
  return `${parentId}/${key}`;
}

/** The fields that wait no longer. */
export function typedFields(columns: Column[], parentId: number = 0): string[] {
  return columns.flatMap((column) => [
    ...(column.key === undefined ? [] : [waitingName(parentId, column.key)]),
    ...typedFields(childrenOf(column), column.id),
  ]);
}

/** Several matches are a list, which only JSON and text can hold. */
function readerFor({ at, type }: DeclaredColumn, { isXml }: TableRules): (record: Json) => Json | undefined {
  const path = jsonPath(at);
  if (path.singular && !isXml) return path.first;
  return (record) => {
    const found = isXml ? path.allInXml(record) : path.all(record);
    if (found.length > 1 || (!path.singular && type.kind === 'json')) return found;
    const [value] = found;
    return isXml && type.kind !== 'json' && isTextWithAttributes(value) ? value[XML_TEXT] : value;
  };
}
