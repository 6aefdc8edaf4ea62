/** Which Secrets a spec names, and how their values are written on the way to Flink. */
import type { HostSpec } from '../api/host-spec.ts';
import type { SqlSpec } from '../api/programs.ts';
import { holdsCredential, unicodeEscape } from '../flink/settings.ts';
import { spellingsOf as sqlSpellingsOf } from '../flink/sql.ts';
import { SHORTEST_SECRET } from '../runtime/mask.ts';
import { inLayout } from './logging.ts';
import { inDoubleQuotes } from './shell.ts';

/** Of a resource, or of a revision, which says `program` for `job`. */
export interface SpecWithSecrets extends Pick<HostSpec, 'flinkConfigurationFrom' | 'files'> {
  job?: { sql?: SqlSpec };
  program?: { sql?: SqlSpec };
}

/** Without a `key`, every key of the Secret is used, as a SQL variable. */
export interface SecretUse {
  name: string;
  key?: string;
}

export const secretsOf = ({
  flinkConfigurationFrom = [],
  files = [],
  job,
  program = job,
}: SpecWithSecrets): SecretUse[] => [
  ...[...flinkConfigurationFrom, ...files].flatMap(({ secretKeyRef }) => secretKeyRef ?? []),
  ...(program?.sql?.variablesFrom ?? []).map(({ secretRef }) => secretRef),
];

/** An option in a properties file, a JAAS entry or a URL. */
const ASSIGNMENT = /(?<![\w.-])([\w.-]+)\s*[=:]\s*(?=(?:"([^"]*)"|'([^']*)'|([^\s;&]+)))/g;

/** Each line by itself, since quoting joins and drops lines. A program may also repeat only the password in a line. */
function partsOf(value: string): string[] {
  const lines = value.split('\n').map((line) => line.trim());
  const credentials = lines.flatMap((line) =>
    [...line.matchAll(ASSIGNMENT)].flatMap(([, key = '', double, single, bare]) =>
      holdsCredential(key) ? (double ?? single ?? bare ?? []) : [],
    ),
  );
  return [...lines, ...credentials].filter(({ length }) => length >= SHORTEST_SECRET);
}

/** As JSON, config.yaml, Flink's own YAML, a container's command and the steps of a SQL script have a text. */
function quotationsOf(text: string): string[] {
  const json = JSON.stringify(text).slice(1, -1);
  const quoted = [text.replaceAll("'", "''"), text.replaceAll("'", String.raw`'\''`)];
  return [text, json, json.replace(/[^ -~]/g, unicodeEscape), ...quoted, encodeURIComponent(text)];
}

/** Every text that gives the value, or a part of it, away. */
export function spellingsOf(value: string, isVariable = false): string[] {
  const given = partsOf(value).flatMap((part) =>
    // White space is tidied in JVM options.
    isVariable ? [...sqlSpellingsOf(part), inLayout(part)] : [part, inDoubleQuotes(part), part.replace(/\s+/g, ' ')],
  );
  return [...new Set([...new Set(given)].flatMap(quotationsOf))].filter(({ length }) => length >= SHORTEST_SECRET);
}
