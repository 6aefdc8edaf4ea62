/** What the API server would say to a manifest, worked out from the schemas that the CRDs are made of. */
import { evaluate } from '@marcbachmann/cel-js';
import { z } from 'zod';
import { KINDS, schemaOf } from '../api/crds.ts';
import { FREE_FORM, type Rule } from '../api/fields.ts';
import type { Kind } from '../api/kind.ts';
import { API_VERSION, GROUP, type Resource } from '../api/resource.ts';
import { newResource } from '../inspect/read-only.ts';
import { closest } from '../runtime/spelling.ts';
import type { Mistake } from './mistakes.ts';
import { isRecord, type Manifest, type Path } from './read.ts';

type Schema = z.core.JSONSchema.BaseSchema;

interface Flaw {
  path: Path;
  message: string;
}

interface Field {
  path: Path;
  schema: Schema;
  value: unknown;
}

export const nameOf = (path: Path): string =>
  path.map((step, index) => (typeof step === 'number' ? `[${step}]` : `${index ? '.' : ''}${String(step)}`)).join('');

const asSchema = (value: unknown): Schema => (isRecord(value) ? value : {});

function* fieldsOf(field: Field): Iterable<Field> {
  const { path, schema, value } = field;
  yield field;
  const children = Array.isArray(value) ? value.entries() : Object.entries(isRecord(value) ? value : {});
  for (const [step, child] of children) {
    const known = typeof step === 'number' ? schema.items : schema.properties?.[step];
    if (isRecord(known)) yield* fieldsOf({ path: [...path, step], schema: known, value: child });
  }
}

const pathsIn = (schema: Schema, path: string[] = []): string[][] =>
  Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
    [...path, name],
    ...pathsIn(asSchema(field), [...path, name]),
  ]);

function hintFor(key: string, siblings: string[], root: Schema): string {
  const meant = closest(key, siblings);
  if (meant) return `Did you mean ${meant}?`;
  const elsewhere = pathsIn(root).filter((path) => path[0] === 'spec' && path.at(-1) === key);
  if (elsewhere.length > 0) return `It belongs at ${elsewhere.map(nameOf).join(' or ')}.`;
  if (key.includes('.')) return 'A Flink option goes under spec.flinkConfiguration.';
  return `The fields here are ${siblings.join(', ')}.`;
}

function unknownKeys({ path, schema, value }: Field, root: Schema): (Flaw & { meant?: string })[] {
  if (!isRecord(value) || !schema.properties || schema[FREE_FORM]) return [];
  const known = Object.keys(schema.properties);
  return Object.keys(value)
    .filter((key) => !known.includes(key))
    .map((key) => ({
      path: [...path, key],
      message: `unknown field. ${hintFor(key, known, root)}`,
      meant: nameOf([...path, closest(key, known) ?? key]),
    }));
}

/** `dyn` only gets a rule past the API server's type check, and a rule about `oldSelf` is for updates. */
function brokenRules({ path, schema, value }: Field): Flaw[] {
  const rules = (schema['x-kubernetes-validations'] ?? []) as Rule[];
  const isBroken = ({ rule }: Rule): boolean =>
    !rule.includes('oldSelf') && evaluate(rule.replaceAll('dyn(self)', 'self'), { self: value }) !== true;
  return rules.filter(isBroken).map(({ message }) => {
    const [subject = ''] = message.split(' ');
    return { path: isRecord(value) && subject in value ? [...path, subject] : path, message };
  });
}

function surplus({ path, schema, value }: Field): Flaw[] {
  if (isRecord(value) && Object.keys(value).length > (schema.maxProperties ?? Number.POSITIVE_INFINITY)) {
    return [{ path, message: `may have at most ${schema.maxProperties} entries` }];
  }
  const [key] = (schema['x-kubernetes-list-map-keys'] ?? []) as string[];
  if (key === undefined || !Array.isArray(value)) return [];
  const names = value.filter(isRecord).map((item) => item[key]);
  return names.flatMap((name, index) =>
    names.indexOf(name) < index ? [{ path: [...path, index, key], message: `${String(name)} is listed twice` }] : [],
  );
}

const TYPES: Record<string, string> = {
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of fields',
  record: 'a map',
};

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  const { input } = issue;
  if (input === undefined) return 'is required';
  if (issue.code === 'invalid_union') return 'must be one plain value, such as text in quotes';
  if (issue.code === 'invalid_value') {
    const meant = closest(JSON.stringify(input).replaceAll('"', ''), issue.values.map(String));
    return `must be one of ${issue.values.join(', ')}${meant ? `. Did you mean ${meant}?` : ''}`;
  }
  if (issue.code !== 'invalid_type') return undefined;
  const isQuotable = issue.expected === 'string' && typeof input !== 'object';
  const isQuoted = typeof input === 'string' && /^(\d+|true|false)$/.test(input);
  const advice = isQuotable ? ': put it in quotes' : isQuoted ? ', without quotes' : '';
  return `must be ${TYPES[issue.expected] ?? issue.expected}${advice}`;
}

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const NAME_RULE = 'must be lower-case letters, digits and -, and begin and end with a letter or a digit';
const dnsName = z
  .string()
  .max(253)
  .regex(new RegExp(`^${LABEL}(\\.${LABEL})*$`), NAME_RULE);
const texts = z.record(z.string(), z.string()).optional();
const SET_BY_OTHERS =
  'uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds finalizers ownerReferences managedFields selfLink';

const metadata = z
  .object({
    name: dnsName.optional(),
    generateName: z.string().optional(),
    namespace: z
      .string()
      .max(63)
      .regex(new RegExp(`^${LABEL}$`), NAME_RULE)
      .optional(),
    labels: texts,
    annotations: texts,
  })
  .extend(Object.fromEntries(SET_BY_OTHERS.split(' ').map((name) => [name, z.unknown().optional()])) as object)
  .refine(({ name, generateName }) => name ?? generateName, { path: ['name'], error: 'is required' });

const schemas = new Map<Kind, Schema>();

function wholeSchema(kind: Kind): Schema {
  const whole = schemas.get(kind) ?? {
    properties: {
      apiVersion: {},
      kind: {},
      metadata: z.toJSONSchema(metadata),
      spec: asSchema(schemaOf(kind).properties?.spec),
      status: {},
    },
  };
  schemas.set(kind, whole);
  return whole;
}

/** The API server drops a field that has no value. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, field]) => (field === null ? [] : [[key, withoutNulls(field)]])),
  );
}

function check(kind: Kind, given: unknown, namespace: string): Resource | Flaw[] {
  const schema = wholeSchema(kind);
  const everyField = (value: unknown): Field[] => [...fieldsOf({ path: [], schema, value })];
  const unknown = everyField(given).flatMap((field) => unknownKeys(field, schema));
  const { data, error } = z.object({ metadata, spec: kind.spec }).safeParse(withoutNulls(given), { error: explain });
  // A field that is missing because it is misspelt is one mistake.
  const wrong = (error?.issues ?? []).filter(({ path }) => !unknown.some(({ meant }) => meant === nameOf(path)));
  const isSpelt = (field: Field): boolean =>
    !unknown.some(({ path }) => nameOf(path.slice(0, -1)) === nameOf(field.path));
  const broken = everyField(data).flatMap((field) => [
    ...(isSpelt(field) ? brokenRules(field) : []),
    ...surplus(field),
  ]);
  const flaws = [...unknown, ...wrong, ...broken];
  if (!data || flaws.length > 0) return flaws;
  const { name = `${data.metadata.generateName}xxxxx`, labels, annotations } = data.metadata;
  const where = kind.scope === 'Namespaced' ? (data.metadata.namespace ?? namespace) : undefined;
  const meta = { name, namespace: where, labels, annotations };
  return newResource({ apiVersion: API_VERSION, kind: kind.kind }, meta, data.spec);
}

function kindOf({ apiVersion, kind }: Manifest['value']): Kind | Flaw[] {
  const found = KINDS.find((each) => each.kind === kind);
  const names = KINDS.map((each) => each.kind);
  if (found) return apiVersion === API_VERSION ? found : [{ path: ['apiVersion'], message: `must be ${API_VERSION}` }];
  if (!String(apiVersion).startsWith(GROUP)) return [];
  const meant = closest(String(kind), names);
  return [{ path: ['kind'], message: `must be one of ${names.join(', ')}${meant ? `. Did you mean ${meant}?` : ''}` }];
}

/** The resource with its defaults, or why it is refused. Neither for another project's kind. */
export function admit(
  manifest: Manifest,
  namespace: string,
): { resource?: Resource; mistakes: Mistake[]; paths?: Path[] } {
  const kind = kindOf(manifest.value);
  const outcome = Array.isArray(kind) ? kind : check(kind, manifest.value, namespace);
  if (!Array.isArray(outcome)) return { resource: outcome, mistakes: [] };
  const mistakes = outcome.map(({ path, message }) => ({
    ...manifest.placeOf(path),
    message: `${nameOf(path)}: ${message}`,
  }));
  return { mistakes: mistakes.sort((a, b) => a.line - b.line), paths: outcome.map(({ path }) => path) };
}
