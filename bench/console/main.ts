/** The console's fleet page with 5,000 jobs, in Chromium; docs/performance.md has the method. It measures dist/. */
import type { Browser, Page } from 'playwright-core';
import { launchBrowser } from '../../sandbox/browser.ts';
import { startConsole } from '../../sandbox/console.ts';
import { fail } from '../../sandbox/exit.ts';
import { step } from '../../sandbox/progress.ts';
import type { FlinkJob } from '../../src/api/flink-job.ts';
import { nameOf, pathTo } from '../scale/fleet.ts';
import { launchOriginal, populate } from '../scale/populate.ts';
import { setStage, type Stage } from '../scale/stage.ts';

const JOBS = 5000;
const ROUNDS = 5;

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Looks at each frame. Playwright's own waits look less often, or need an `eval` that the page forbids. */
const untilShown = (page: Page, words: string, selector = 'footer'): Promise<unknown> =>
  page.evaluate(`(async () => {
    const shown = () => document.querySelector('${selector}')?.textContent ?? '';
    while (!shown().includes(${JSON.stringify(words)})) await new Promise(requestAnimationFrame);
  })()`);

/** Timed inside the page, from the input until the frame that shows its result has been drawn. */
const filter = (page: Page, selector: string, value: string): Promise<number> =>
  page.evaluate(`(async () => {
    const control = document.querySelector(${JSON.stringify(selector)});
    const shown = () => document.querySelector('footer').textContent;
    const [before, start] = [shown(), performance.now()];
    control.value = ${JSON.stringify(value)};
    control.dispatchEvent(new Event(control.options ? 'change' : 'input', { bubbles: true }));
    do await new Promise(requestAnimationFrame); while (shown() === before);
    await new Promise((drawn) => setTimeout(drawn));
    return performance.now() - start;
  })()`);

/** From the write of a status until the page shows its phase. */
async function changeOfPhase({ fleet }: Stage, page: Page, n: number): Promise<number> {
  const name = nameOf(n);
  await page.getByLabel('Search').fill(`${name.namespace}/${name.name}`);
  const job = await fleet.api.send<FlinkJob>({ path: pathTo(name) });
  const body = { ...job, status: { ...job.status, phase: 'Restarting' } };
  return timed(async () => {
    await fleet.api.send({ method: 'PUT', path: `${pathTo(name)}/status`, body });
    await untilShown(page, 'Restarting', '.badge');
  });
}

async function round(stage: Stage, browser: Browser, n: number): Promise<Record<string, number[]>> {
  const page = await browser.newPage();
  const start = performance.now();
  const { url, stop } = await startConsole({ KUBECONFIG: stage.kubernetes.kubeconfig });
  const printed = performance.now() - start;
  const firstRows = await timed(() => page.goto(url).then(() => untilShown(page, 'Showing 50 of')));
  const allRows = firstRows + (await timed(() => untilShown(page, 'Showing 50 of 5,000')));
  const again = await timed(() => page.reload().then(() => untilShown(page, 'Showing 50 of 5,000')));
  const { namespace, name } = nameOf(JOBS - 1 - n);
  const filters = [
    await filter(page, 'input', name),
    await filter(page, 'input', ''),
    await filter(page, 'select', namespace),
    await filter(page, 'select', ''),
  ];
  const phase = await changeOfPhase(stage, page, JOBS - 1 - n);
  await page.close();
  stop();
  return {
    'From the command until it prints its address': [printed],
    'From then until the page shows its first jobs': [firstRows],
    'From then until the page has all 5,000': [allRows],
    'Opening the page again': [again],
    'A filter': filters,
    'From a change of phase in the status until it shows': [phase],
  };
}

async function measure(): Promise<void> {
  const browser = await launchBrowser();
  const stage = await step('Starting Kubernetes and the models', () => setStage());
  const original = await step('Launching and upgrading one job', () => launchOriginal(stage));
  await step(`Copying it to ${JOBS} jobs`, () => populate(stage, original, JOBS));
  const rounds: Record<string, number[]>[] = [];
  for (let n = 0; n < ROUNDS; n += 1) rounds.push(await round(stage, browser, n));
  await browser.close();
  console.log('| Measure | Median | Slowest |\n|---|--:|--:|');
  for (const title of Object.keys(rounds[0] ?? {})) {
    const times = rounds.flatMap((each) => each[title] ?? []).sort((a, b) => a - b);
    console.log(`| ${title} | ${times[times.length >> 1]?.toFixed(0)} ms | ${times.at(-1)?.toFixed(0)} ms |`);
  }
}

await measure().catch(fail);
process.exit(0);
