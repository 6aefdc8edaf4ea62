/** Keeps the YAML parser within its memory and its stack. */
import { type Document, isAlias, isMap, isNode, isScalar, Lexer, Parser, visit } from 'yaml';
import { Refused } from '../runtime/problem.ts';

/** The parser needs some hundred bytes for each. These fit into 512 MiB. */
const MOST_TOKENS = 600_000;
const DEEPEST_NESTING = 200;

export function checkLimits(what: string, text: string): void {
  const parser = new Parser();
  let tokens = 0;
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    if (++tokens > MOST_TOKENS)
      throw new Refused('FileTooLarge', `${what} has over ${MOST_TOKENS} YAML tokens: split it.`);
    if (parser.stack.length > DEEPEST_NESTING)
      throw new Refused('FileTooLarge', `${what} is nested more than ${DEEPEST_NESTING} levels deep.`);
  }
}

interface Flaw {
  pos: number[];
  message: string;
}

/** The parser lets a cycle through, and its own search for a repeated key takes quadratic time. */
export function flawOf(document: Document): Flaw | undefined {
  let flaw: Flaw | undefined;
  visit(document, (_key, node, around) => {
    const found = (message: string, at = node): symbol => {
      flaw = { pos: (isNode(at) && at.range) || [0], message };
      return visit.BREAK;
    };
    if (isAlias(node) && around.some((each) => isNode(each) && !isAlias(each) && each.anchor === node.source))
      return found(`the alias *${node.source} is inside its own anchor`);
    const keys = new Set<unknown>();
    for (const { key } of isMap(node) ? node.items : []) {
      if (isScalar(key) && keys.size === keys.add(key.value).size) return found('Map keys must be unique', key);
    }
    return undefined;
  });
  return flaw;
}
