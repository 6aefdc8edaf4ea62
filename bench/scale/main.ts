/** The scale benchmark; docs/performance.md has its method. It measures dist/, so build first. */
import { Command, InvalidArgumentError } from 'commander';
import { builtCommit } from '../../sandbox/checkout.ts';
import { fail } from '../../sandbox/exit.ts';
import { step } from '../../sandbox/progress.ts';
import { measureChurn } from './churn.ts';
import { launchOriginal, populate, withAdvice } from './populate.ts';
import { report, type Results } from './report.ts';
import { measureRest, type Rest } from './rest.ts';
import { setStage } from './stage.ts';

const atLeast =
  (least: number) =>
  (value: string): number => {
    if (Number.isInteger(Number(value)) && Number(value) >= least) return Number(value);
    throw new InvalidArgumentError(`Expected a whole number, ${least} or more.`);
  };

const { jobs, minutes, commit } = new Command('bench/scale/main.ts')
  .option('--jobs <number>', 'how many FlinkJobs; a tenth of them are measured first', atLeast(100), 5000)
  .option('--minutes <number>', 'how long the churn lasts', atLeast(1), 20)
  .option('--commit <hash>', 'measure the operator of another commit, to compare with')
  .parse()
  .opts<{ jobs: number; minutes: number; commit?: string }>();

async function measure(): Promise<Results> {
  const checkout = commit === undefined ? undefined : await builtCommit(commit);
  const stage = await step('Starting Kubernetes and the models', () => setStage({ checkout }));
  const launched = await step('Launching and upgrading one job', () => launchOriginal(stage));
  const original = await step('Waiting for its advice on memory', () => withAdvice(stage, launched));
  const restAt = async (size: number): Promise<Rest> => {
    await stage.operator.stop();
    await step(`Copying it to ${size} jobs`, () => populate(stage, original, size));
    return step('Measuring a restart and a settled minute', () => measureRest(stage));
  };
  const small = await restAt(Math.round(jobs / 10));
  const large = await restAt(jobs);
  return { small, large, churn: await step(`Churning for ${minutes} minutes`, () => measureChurn(stage, minutes)) };
}

console.log(report(await measure().catch(fail)));
process.exit(0);
