/** Runs the history of each seed that its parent sends. */
import { runHistory } from './history.ts';

const TRACE_LINES = 80;

async function resultOf(seed) {
  const { promises, trace } = await runHistory(seed);
  const [broken] = promises.broken;
  return { seed, counts: trace.counts, broken, trace: broken && trace.render(TRACE_LINES) };
}

process.on('message', (seed) => void resultOf(seed).then((result) => process.send(result)));
process.send('ready');
