import { type ChildNode, type Document, type Element, type ParentNode, Text } from 'domhandler';
import { ErrorCodes, Parser, type Token, Tokenizer } from 'parse5';
import { adapter, type Htmlparser2TreeAdapterMap } from 'parse5-htmlparser2-tree-adapter';
import { invalidPage, PageFault } from '../core/errors.ts';
import { nestedTooDeeply } from '../core/json-scan.ts';
import { LIMITS } from '../core/limits.ts';
import { formatCount } from '../core/words.ts';

// The parser's time grows with the square of the depth and of a tag's attributes, and its memory with the elements.
const MOST_NODES = 500_000;
const MOST_ATTRIBUTES = 1000;
const WHOLE_PAGE = new Set(['html', 'body']);
const END_TAG_OPTIONAL = new Set(
  'html head body p li dt dd option optgroup rt rp caption colgroup thead tbody tfoot tr td th'.split(' '),
);
// Outside a table, a parser drops these tags, and endpoints that add rows to a table send just that.
const BARE_ROWS = /^\s*<(tr|tbody|thead)[\s>]/i;

/** The tree that a browser without scripts would build. Throws a PageFault if it is past a limit or cut off. */
export function parseHtml(text: string): Document {
  const parser = new BoundedParser();
  parser.tokenizer.write(BARE_ROWS.test(text) ? `<table>${text}` : text, true);
  if (parser.isCutOff()) throw invalidPage('The HTML is cut off: it ends in the middle of an element.');
  return parser.document;
}

function pastLimit(limit: number, what: string): PageFault {
  return new PageFault('too-large', `The page is past the limit of ${formatCount(limit)} ${what}.`);
}

// parse5 has no public hook for these limits, so its version is pinned and a test checks what is overridden.
class BoundedTokenizer extends Tokenizer {
  endedInTag = false;

  protected override _err(code: ErrorCodes): void {
    if (code === ErrorCodes.eofInTag) this.endedInTag = true;
  }

  protected override _leaveAttrName(): void {
    if ((this.currentToken as Token.TagToken).attrs.length >= MOST_ATTRIBUTES)
      throw pastLimit(MOST_ATTRIBUTES, 'attributes in one tag');
    super._leaveAttrName();
  }
}

// A template's content is no part of the page, so it is kept where no selector looks.
const templateContents = new WeakMap<Element, Document>();
const treeAdapter: typeof adapter = {
  ...adapter,
  setTemplateContent: (template, content) => void templateContents.set(template, content),
  getTemplateContent: (template) => templateContents.get(template) as Document,
  insertBefore,
  insertTextBefore(parent, text, table) {
    if (table.prev instanceof Text) table.prev.data += text;
    else insertBefore(parent, new Text(text), table);
  },
};

/** What is misplaced in a table is moved before it. The adapter would search for the table from the start each time. */
function insertBefore(parent: ParentNode, node: ChildNode, table: ChildNode): void {
  Object.assign(node, { parent, prev: table.prev, next: table });
  if (table.prev) table.prev.next = node;
  table.prev = node;
  parent.children.splice(parent.children.lastIndexOf(table), 0, node);
}

class BoundedParser extends Parser<Htmlparser2TreeAdapterMap> {
  override tokenizer: BoundedTokenizer = new BoundedTokenizer(this.options, this);
  #nodes = 0;
  #opensPage = false;
  #closesPage = false;

  constructor() {
    super({ treeAdapter, scriptingEnabled: false });
  }

  /** HTML may leave out many end tags, and fragments often do. Only what no finished page shows counts. */
  isCutOff(): boolean {
    if (this.#closesPage) return false;
    const open = this.openElements.items.slice(0, this.openElements.stackTop + 1) as Element[];
    return this.tokenizer.endedInTag || (this.#opensPage && open.some(({ name }) => !END_TAG_OPTIONAL.has(name)));
  }

  override onStartTag(token: Token.TagToken): void {
    this.#opensPage ||= WHOLE_PAGE.has(token.tagName);
    super.onStartTag(token);
  }

  override onEndTag(token: Token.TagToken): void {
    this.#closesPage ||= WHOLE_PAGE.has(token.tagName);
    super.onEndTag(token);
  }

  override onItemPush(node: ParentNode, tagId: number, isTop: boolean): void {
    if (this.openElements.stackTop + 1 >= LIMITS.nesting) throw nestedTooDeeply();
    super.onItemPush(node, tagId, isTop);
  }

  override _attachElementToTree(element: Element, location: Token.LocationWithAttributes | null): void {
    this.#countNode();
    super._attachElementToTree(element, location);
  }

  override onComment(token: Token.CommentToken): void {
    this.#countNode();
    super.onComment(token);
  }

  #countNode(): void {
    if (++this.#nodes > MOST_NODES) throw pastLimit(MOST_NODES, 'elements');
  }
}
