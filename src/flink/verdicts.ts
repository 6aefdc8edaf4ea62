/** What java/StateCheck.java has found out about each stateful operator, and that in words. */
import { z } from 'zod';
import { shorten } from '../runtime/shorten.ts';
import { size } from '../runtime/words.ts';
import type { PlannedVertex } from './flink.ts';
import { parseJson } from './json.ts';

const verdict = z.object({
  name: z.string(),
  is: z.enum(['dropped', 'new', 'other input', 'kept']),
  bytes: z.number(),
  details: z.string(),
  sources: z.array(z.string()),
  sinks: z.array(z.string()),
  mustBeNamed: z.boolean(),
});
export type Verdict = z.output<typeof verdict>;

const report = z.object({
  run: z.string().nullable(),
  isChecked: z.boolean(),
  verdicts: z.array(verdict),
  obstacles: z.array(z.string()),
  refused: z.array(z.string()),
  cannotRollBack: z.boolean(),
});
export type StateReport = z.output<typeof report>;

export const parseReport = (json: string): StateReport | undefined => parseJson(report, json);

/** From the record of a revision's operators. */
export const reportInRecord = (json: string): StateReport | undefined => parseJson(z.object({ report }), json)?.report;

/** From the plan of the job that java/Preflight.java gives Flink in place of the program's. */
export function reportInPlan(plan: PlannedVertex[]): StateReport | undefined {
  const [, encoded] = /flink-yarn-report:([\w%+.*-]+)/.exec(plan[0]?.description ?? '') ?? [];
  return encoded === undefined ? undefined : parseReport(new URLSearchParams(`=${encoded}`).get('') ?? '');
}

const listed = (word: string, names: string[]): string[] =>
  names.length > 0 ? [`${word} ${shorten(names.join(', '), 80)}`] : [];

function describe({ name, details, sources, sinks, bytes, is }: Verdict): string {
  const what = details && details !== name ? [`(${shorten(details, 80)})`] : [];
  const where = [shorten(name, 80), ...what, ...listed('from', sources), ...listed('into', sinks)].join(' ');
  return is === 'new' ? where : `${where}, ${size(bytes)}`;
}

const WORDS = { dropped: 'dropped', new: 'new', 'other input': 'kept, other input', kept: 'kept' };

/** A source that is kept does not read its table again for a query that is new. */
function remarkOn({ is, sources }: Verdict, all: Verdict[]): string {
  const isKept = (table: string): boolean =>
    all.some((each) => each.is === 'kept' && each.sources.length === 1 && each.sources[0] === table);
  if (is === 'other input') return '. Its state was built from other rows, so retractions may not match it';
  return is === 'new' && sources.some(isKept) ? ". It starts at its source's present position" : '';
}

/** One line for each stateful operator, those that lose most first. */
export function linesOf({ verdicts }: StateReport, most = Number.POSITIVE_INFINITY): string[] {
  const { options } = verdict.shape.is;
  const lines = verdicts
    .toSorted((a, b) => options.indexOf(a.is) - options.indexOf(b.is))
    .map((each) => `${WORDS[each.is]}: ${describe(each)}${remarkOn(each, verdicts)}`);
  return lines.length > most ? [...lines.slice(0, most), `and ${lines.length - most} more`] : lines;
}

/** So many lines fit into a status. */
export const MOST_LINES = 12;

export const UNCHECKED = 'It is not known what the old operators were, so state goes by their ids alone.';

function adviceOn({ refused, verdicts }: StateReport): string {
  const mustBeNamed = verdicts.some((each) => each.mustBeNamed && refused.includes(each.name));
  const names = refused.slice(0, 50).map((name) => JSON.stringify(shorten(name.slice(0, -7), 40) + name.slice(-7)));
  const uncovered = mustBeNamed ? ' job.allowNonRestoredState does not cover this.' : '';
  return `The new job has no place for the state of ${refused.length === 1 ? 'one operator' : `${refused.length} operators`}. To keep it, undo that part of the edit; in a jar, first deploy a uid for the operator, with no other change. To drop it, set job.dropState: [${names.join(', ')}].${uncovered}`;
}

export function explainRefusal(json: string): string {
  const found = parseReport(json);
  if (!found) return "The state does not fit the new job. The JobManager's log says why.";
  const causes = [...found.obstacles.slice(0, 3), ...(found.refused.length > 0 ? [adviceOn(found)] : [])];
  return [causes.join(' '), ...linesOf(found, MOST_LINES)].join('\n');
}
