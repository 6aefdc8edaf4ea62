/** Reads the definitions in `*-site.xml`, from the supplied files alone. */
import { posix } from 'node:path';
import { parseStringPromise } from 'xml2js';
import { MiB } from '../runtime/bytes.ts';
import { messageOf, Refused } from '../runtime/problem.ts';

export interface Definition {
  key: string;
  /** As written. An empty one defines nothing, but can still be final. */
  value: string;
  final: boolean;
  file: string;
}

/** As xml2js gives it: the name, attributes and children of an element, or a piece of text. */
interface XmlNode {
  '#name': string;
  $?: Record<string, string | undefined>;
  $$?: XmlNode[];
  _?: string;
}

/** In the order in which a YARN client loads them. Any other file counts only if one of these includes it. */
export const SITE_FILES = ['core-site.xml', 'hdfs-site.xml', 'yarn-site.xml'];

const LARGEST_FILE = MiB;
const DEEPEST_NESTING = 32;
const MOST_INCLUDES = 64;

const IN_ORDER = {
  explicitRoot: false,
  explicitChildren: true,
  preserveChildrenOrder: true,
  charsAsChildren: true,
  includeWhiteChars: true,
};

export const badConfig = (message: string): Refused => new Refused('InvalidHadoopConfig', message);

export async function readDefinitions(supplied: Record<string, string>): Promise<Definition[]> {
  const files = new Map(Object.entries(supplied));
  const roots = new Map<string, XmlNode[]>();
  const definitions: Definition[] = [];
  let includes = 0;

  /** `trail` is the file being read, then those that include it. */
  async function read(trail: [string, ...string[]]): Promise<void> {
    const [file] = trail;
    const root = roots.get(file) ?? (await parseFile(file, files.get(file) ?? ''));
    roots.set(file, root);
    await visit(root, trail);
  }

  async function visit(nodes: XmlNode[], trail: [string, ...string[]]): Promise<void> {
    for (const node of nodes) {
      if (nameOf(node) === 'property') definitions.push(definitionOf(node, trail[0]));
      else if (nameOf(node) === 'include') await include(node, trail);
      else if (node.$$) await visit(node.$$, trail);
    }
  }

  async function include(node: XmlNode, trail: [string, ...string[]]): Promise<void> {
    const href = node.$?.href?.trim() ?? '';
    // A ConfigMap has no folders.
    const target = posix.basename(href);
    const statement = `${trail[0]} includes "${href}"`;
    if (++includes > MOST_INCLUDES) throw badConfig(`${statement}, which makes more than ${MOST_INCLUDES} includes`);
    if (trail.includes(target)) throw badConfig(`${statement}, which makes a cycle`);
    if (files.has(target)) return read([target, ...trail]);
    const fallback = childOf(node, 'fallback');
    if (!fallback) throw badConfig(`${statement}, which is not among the supplied files`);
    return visit(fallback.$$ ?? [], trail);
  }

  for (const file of SITE_FILES) if (files.has(file)) await read([file]);
  return definitions;
}

/** The root element, or nothing for an empty file. */
async function parseFile(file: string, xml: string): Promise<XmlNode[]> {
  if (Buffer.byteLength(xml) > LARGEST_FILE) throw badConfig(`${file} is larger than ${LARGEST_FILE / MiB} MiB`);
  if (xml.includes('\0')) throw badConfig(`${file} is not UTF-8 text, but perhaps UTF-16. Save it as UTF-8`);
  const root: XmlNode | null = await parseStringPromise(xml, IN_ORDER).catch((error: unknown) => {
    const [, cause, line] = /^(.*)\nLine: (\d+)/.exec(messageOf(error)) ?? [];
    const hint = xml.includes('<!ENTITY') ? '. Entities from a DTD are not supported' : '';
    throw badConfig(`${file} is not well-formed XML${cause ? `, at line ${Number(line) + 1}: ${cause}` : ''}${hint}`);
  });
  if (!root) return [];
  if (isDeeperThan(DEEPEST_NESTING, root))
    throw badConfig(`${file} is nested more than ${DEEPEST_NESTING} levels deep`);
  return [root];
}

const isDeeperThan = (levels: number, node: XmlNode): boolean =>
  levels < 0 || (node.$$ ?? []).some((child) => isDeeperThan(levels - 1, child));

const nameOf = (node: XmlNode): string => node['#name'].replace(/^.*:/, '');

const childOf = (node: XmlNode, name: string): XmlNode | undefined =>
  node.$$?.findLast((child) => nameOf(child) === name);

function definitionOf(property: XmlNode, file: string): Definition {
  const field = (name: string): string =>
    childOf(property, name)
      ?.$$?.map((piece) => piece._ ?? '')
      .join('') ??
    property.$?.[name] ??
    '';
  return { key: field('name').trim(), value: field('value'), final: field('final') === 'true', file };
}
