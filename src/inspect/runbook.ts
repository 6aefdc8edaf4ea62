/** What docs/runbook.md says of a resource's trouble. That page is the only place where it is written. */
import { readFileSync } from 'node:fs';
import { conditionOf } from '../kube/conditions.ts';
import { isObserved, type Reported } from './summary.ts';

export interface NextStep {
  /** Such as `docs/runbook.md#an-edit-is-refused`. */
  link: string;
  /** Whether the job runs, and whether its data is at risk. */
  runs: string;
  data: string;
  advice: string;
  command: string;
}

const PAGE = 'docs/runbook.md';

const plain = (markdown: string): string => markdown.replace(/\[([^\]]*)\]\([^)]*\)/g, '$1');

function stepsIn(entry: string): [string, NextStep][] {
  const [title = ''] = entry.split('\n');
  const link = `${PAGE}#${title
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-')}`;
  const [runs = '', data = '', command = ''] = [...entry.matchAll(/^- \*\*\w+:\*\* (.*)$/gm)].map(([, text = '']) =>
    plain(text),
  );
  const lead = entry.includes('| It waits for |') ? 'It waits for: ' : '';
  return [...entry.matchAll(/^\| (`\w+`[^|]*)\| (.*) \|$/gm)].flatMap(([, reasons = '', advice = '']) =>
    [...reasons.matchAll(/`(\w+)`(, on `Stalled`)?/g)].map(([, reason, onStalled]): [string, NextStep] => [
      `${reason}${onStalled ? ' Stalled' : ''}`,
      { link, runs, data, advice: lead + plain(advice), command: command.replaceAll('`', '') },
    ]),
  );
}

let steps: Map<string, NextStep> | undefined;

/** Of two entries for one reason, the first counts. */
export function stepFor(reason: string): NextStep | undefined {
  const page = (): string => readFileSync(new URL(`../../${PAGE}`, import.meta.url), 'utf8');
  steps ??= new Map(
    page()
      .split(/^## /m)
      .filter((entry) => entry.includes('**Runs:**'))
      .flatMap(stepsIn)
      .toReversed(),
  );
  return steps.get(reason);
}

/** Nothing for a resource that is well. */
export function nextStepOf(resource: Reported): NextStep | undefined {
  const [stalled, degraded, ready] = ['Stalled', 'Degraded', 'Ready'].map((type) => conditionOf(resource, type));
  const reason = (stalled ?? degraded ?? (ready?.status === 'True' ? undefined : ready))?.reason;
  const step = reason && isObserved(resource) && ((stalled && stepFor(`${reason} Stalled`)) ?? stepFor(reason));
  if (!step) return undefined;
  const { name, namespace } = resource.metadata;
  return { ...step, command: step.command.replace('NAME', namespace ? `${name} -n ${namespace}` : name) };
}
