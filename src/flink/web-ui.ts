/** Flink's web UI, as far as it only reads. */
import { z } from 'zod';
import { Refused } from '../runtime/problem.ts';
import type { Page } from './flink.ts';
import { parseJson } from './json.ts';
import type { Rest } from './rest.ts';

const ID = '[0-9a-f]{32}';
const NAME = '\\w[\\w.-]*';
const OF_PROCESS = `metrics|log|stdout|thread-dump|log-url|logs(/${NAME})?`;
const OF_SUBTASK = `subtasks/(accumulators|metrics|\\d+(/metrics|/attempts/\\d+(/accumulators)?)?)`;
const OF_VERTEX = `accumulators|backpressure|flamegraph|metrics|subtasktimes|taskmanagers|watermarks|${OF_SUBTASK}`;
const OF_CHECKPOINTS = `config|details/\\d+(/subtasks/${ID})?`;
const OF_JOB = [
  'accumulators|config|exceptions|execution-result|metrics|plan|resource-requirements|status',
  `jobmanager/(config|environment|log-url)|taskmanagers/${NAME}/log-url|rescales/[\\w/]+`,
  `checkpoints(/(${OF_CHECKPOINTS}))?`,
  `vertices/${ID}(/(${OF_VERTEX}))?`,
].join('|');

const anyOf = (...paths: string[]): RegExp => new RegExp(`^/(${paths.join('|')})$`);

/** What the UI is made of. It is the same for every job. */
export const STATIC_FILES = anyOf(
  '',
  `((assets|libs|media)/(${NAME}/)*)?${NAME}\\.(html|js|css|ico|svg|png|ttf|woff2?)`,
);

/**
 * Only what is listed gets through, because not every GET of Flink's only reads: `/jobs/ID/yarn-cancel` and
 * `/jobs/ID/yarn-stop` end a job, and `/jars/ID/plan` runs a main().
 */
const READS = anyOf(
  'config|overview|jobs|jobs/(overview|metrics)|taskmanagers',
  `jobs/${ID}(/(${OF_JOB}))?`,
  `applications/(overview|${ID}(/(exceptions|jobmanager/config))?)`,
  `jobmanager/(config|environment|${OF_PROCESS})`,
  `taskmanagers/${NAME}(/(${OF_PROCESS}))?`,
);

const settings = z.looseObject({ features: z.record(z.string(), z.unknown()) });

/** The UI then leaves out the buttons that would fail. */
function withoutActions(page: Page): Page {
  const found = parseJson(settings, page.body.toString());
  const off = { 'web-submit': false, 'web-cancel': false, 'web-rescale': false };
  return found
    ? { ...page, body: Buffer.from(JSON.stringify({ ...found, features: { ...found.features, ...off } })) }
    : page;
}

/** Gives the path without its query. Refused unless it only reads. */
export function checkPage(target: string): string {
  const [, path = ''] = /^([^?]*)(\?[^#]*)?$/.exec(target) ?? [];
  if (!STATIC_FILES.test(path) && !READS.test(path)) {
    throw new Refused('ReadOnly', "Flink's web UI is read-only here, and this is not one of the pages that only read.");
  }
  return path;
}

export async function readPage(rest: Rest, target: string): Promise<Page | undefined> {
  const path = checkPage(target);
  const page = await rest.page(target);
  return page && path === '/config' ? withoutActions(page) : page;
}
