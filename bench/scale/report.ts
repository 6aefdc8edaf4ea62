import { MiB } from '../../src/runtime/bytes.ts';
import type { Churn } from './churn.ts';
import { quantile } from './gauges.ts';
import type { Rest } from './rest.ts';

export interface Results {
  small: Rest;
  large: Rest;
  churn: Churn;
}

type Row = [what: string, measured: string, target: string, isMet: boolean];

const figure = (value: number, decimals = 0): string =>
  value.toLocaleString('en', { minimumFractionDigits: decimals, maximumFractionDigits: decimals });

function noticing(what: string, seconds: number[], target = 15): Row {
  const p99 = quantile(seconds, 0.99);
  const measured = `p99 ${figure(p99, 1)} s, median ${figure(quantile(seconds, 0.5), 1)} s, of ${seconds.length}`;
  return [what, measured, `p99 within ${target} s`, p99 <= target];
}

function atRest({ small, large }: Results): Row[] {
  const both = (say: (rest: Rest) => string): string => `${say(large)} (${say(small)} at ${figure(small.jobs)})`;
  const writes = small.writes + large.writes;
  const starts = small.starts + large.starts;
  const growth = (['restartSeconds', 'cores', 'peakMiB'] as const).map((key) => large[key] / small[key]);
  const [time, cpu, memory] = growth.map((factor) => `${figure(factor, 1)}×`);
  const linear = large.jobs / small.jobs;
  return [
    [
      'Restart, until every job is observed',
      both(({ restartSeconds }) => `${figure(restartSeconds)} s`),
      'within 60 s',
      large.restartSeconds <= 60,
    ],
    ['Jobs restarted by it', figure(starts), 'none', starts === 0],
    ['Settled: memory at its peak', both(({ peakMiB }) => `${figure(peakMiB)} MiB`), '400 MiB', large.peakMiB <= 400],
    ['Settled: cores', both(({ cores }) => figure(cores, 2)), 'under 1', large.cores < 1],
    ['Settled: writes to Kubernetes', figure(writes), 'none', writes === 0],
    [
      'Settled: ResourceManager, in a minute',
      both(({ requests, bytes }) => `${requests} requests, ${figure(bytes / MiB)} MiB`),
      'requests do not grow',
      // A minute may hold one round more or less of each poll.
      large.requests <= small.requests + 3,
    ],
    [
      `Growth from ${figure(small.jobs)} jobs`,
      `restart ${time}, cores ${cpu}, memory ${memory}`,
      `${figure(linear)}× at most`,
      growth.every((factor) => factor <= linear),
    ],
  ];
}

function underChurn({ minutes, peakMiB, quartersMiB, silenced, noticed, crashes, jar }: Churn): Row[] {
  const [first = 0, , , last = 0] = quartersMiB;
  return [
    ['Churn: memory at its peak', `${figure(peakMiB)} MiB`, '400 MiB', peakMiB <= 400],
    [
      `Churn: memory in each quarter of ${minutes} minutes`,
      `${quartersMiB.map((each) => figure(each)).join(', ')} MiB`,
      'the last within 10% of the first',
      last <= 1.1 * first,
    ],
    noticing('A crashed JobManager shows in status', crashes, 3),
    noticing('A failed job shows in status', noticed.otherwise),
    noticing(`The same, while ${silenced} JobManagers never answer`, noticed.whileSilent),
    noticing('The same, while a 1 GiB jar is deployed', noticed.whileStreaming),
    [
      'Extra memory for that jar',
      `${figure(jar.extraMiB)} MiB, over ${figure(jar.seconds)} s`,
      'under 100 MiB',
      jar.extraMiB < 100,
    ],
  ];
}

/** As Markdown. */
export function report(results: Results): string {
  const { changes, cores } = results.churn;
  const rows = [...atRest(results), ...underChurn(results.churn)];
  return [
    `| At ${figure(results.large.jobs)} jobs, with Hadoop and Flink modelled | Measured | Target | |`,
    '|---|---|---|---|',
    ...rows.map(
      ([what, measured, target, isMet]) => `| ${what} | ${measured} | ${target} | ${isMet ? 'met' : '**missed**'} |`,
    ),
    '',
    `After the restart, every job had had a whole pass within ${figure(results.large.examinedSeconds)} s.`,
    `The churn was ${figure(changes.failures)} failures, ${figure(changes.crashes)} crashes, ${figure(changes.upgrades)} upgrades and ` +
      `${figure(changes.replacements)} replacements, and took ${figure(cores, 2)} cores.`,
  ].join('\n');
}
