import { z } from 'zod';
import { HOUR, MINUTE, SECOND } from '../runtime/clock.ts';

/** A CEL expression that the API server enforces, and what it says when the expression is false. */
export interface Rule {
  rule: string;
  message: string;
}

export const rules = (...list: Rule[]): z.GlobalMeta => ({ 'x-kubernetes-validations': list });

export const exactlyOneOf = (...fields: string[]): Rule => ({
  rule: `[${fields.map((field) => `has(self.${field})`).join(', ')}].exists_one(given, given)`,
  message: `set exactly one of ${fields.join(', ')}`,
});

export const immutable: Rule = { rule: 'self == oldSelf', message: 'cannot be changed' };

/** Makes a list refuse two items with the same value of `key`. */
export const uniqueBy = (key: string): z.GlobalMeta => ({
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': [key],
});

/** The API server stores such a field as it is, and leaves the checking to the operator. */
export const FREE_FORM = 'x-kubernetes-preserve-unknown-fields';

export const text = (longest: number): z.ZodString => z.string().min(1).max(longest);

export const objectName = text(253);
export const uri = text(4096);
export const nonce = z.int();
/** Any that the API server accepts. One above 2⁵³ must parse, or the job's whole spec could not be read to refuse it. */
export const anyInteger = z.number().refine(Number.isInteger, 'must be a whole number').meta({ type: 'integer' });
export const memory = z.union([z.string(), anyInteger]).meta({ 'x-kubernetes-int-or-string': true });
export const sha256 = z.string().regex(/^[0-9a-fA-F]{64}$/);
export const jobId = z.string().regex(/^[0-9a-f]{32}$/);
export const applicationId = text(64).regex(/^application_[0-9]+_[0-9]+$/);
export const formatType = z.enum(['native', 'canonical']);
export const flinkConfiguration = z.record(z.string(), z.unknown()).meta({ [FREE_FORM]: true });

export const keyRef = z.object({
  name: objectName.describe("Its name, in this resource's namespace."),
  key: text(253).describe('The key that holds the value.'),
});
export type KeyRef = z.output<typeof keyRef>;

export const duration = text(32).meta(
  rules({
    rule: "self.matches('^([0-9]{1,6}[smhd])+$')",
    message: 'must be a duration such as 30s, 5m, 1h30m or 2d',
  }),
);

const UNITS = { s: SECOND, m: MINUTE, h: HOUR, d: 24 * HOUR };

/** The length of a duration that the schema has accepted. */
export const millisOf = (value: string): number =>
  [...value.matchAll(/(\d+)([smhd])/g)].reduce(
    (sum, [, count, unit]) => sum + Number(count) * UNITS[unit as keyof typeof UNITS],
    0,
  );
