import { isSeq, parseDocument } from 'yaml';
import { checkLimits } from '../manifests/yaml-limits.ts';

const ITEM =
  /\s{0,100}(?:'((?:[^']|'')*)'|"((?:[^"]|"")*)"|((?:\$\{[^}]{0,1000}\}|\$\([^)]{0,1000}\)|[^;])+))\s*(?:;|$)/g;

/** The items of a list option, which Flink writes as YAML or, in its older syntax, with semicolons between them. */
export function itemsOf(text: string): string[] {
  if (text.startsWith('[')) checkLimits('A list option', text);
  const document = text.startsWith('[') ? parseDocument(text, { schema: 'failsafe', prettyErrors: false }) : undefined;
  const listed: unknown = document?.errors.length === 0 && document.contents;
  if (isSeq(listed)) return listed.items.map(String);
  return [...text.matchAll(ITEM)].map(
    ([, single, double, bare = '']) => single?.replaceAll("''", "'") ?? double?.replaceAll('""', '"') ?? bare.trim(),
  );
}

/** A path's last part. A slash in what only a shell could expand divides nothing. */
export function lastPartOf(path: string): string {
  const whole = path.replace(/\/{1,100}$/, '');
  const plain = whole.replace(/\$\{[^}]{0,1000}\}|\$\([^)]{0,1000}\)/g, (unknown) => '_'.repeat(unknown.length));
  return whole.slice(plain.lastIndexOf('/') + 1);
}
