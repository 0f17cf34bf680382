// Short texts that a column's least and greatest lie between. As in Iceberg's own writers, they have 16 characters.

const BOUND_CHARACTERS = 16;

function firstCharacters(text: string): string[] {
  return [...text.slice(0, 2 * BOUND_CHARACTERS)].slice(0, BOUND_CHARACTERS);
}

export function textNotAbove(text: string): string {
  return firstCharacters(text).join('');
}

export function textNotBelow(text: string): string | undefined {
  const characters = firstCharacters(text);
  if (characters.join('') === text) return text;
  // The code points after these are no characters, or sort before what stands for half of a pair in UTF-8.
  const last = characters.findLastIndex((character) => !/[\ud7ff-\udfff\u{10ffff}]/u.test(character));
  if (last === -1) return undefined;
  return characters.slice(0, last).join('') + String.fromCodePoint((characters[last]?.codePointAt(0) as number) + 1);
}
