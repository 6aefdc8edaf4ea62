import type { VNode } from 'preact';
import type { History } from '../../inspect/history.ts';
import { linesToPaste } from '../../runtime/waste.ts';
import { figure } from '../../runtime/words.ts';
import type { Details } from '../details.ts';
import { Card, Table } from './parts.tsx';
import { Plot } from './plot.tsx';
import { usePolled } from './requests.ts';

const mib = (size: number | undefined): string => (size === undefined ? '–' : `${figure(size)} MiB`);

export function Memory({ job }: { job: Details }): VNode | null {
  const { sizing } = job.status ?? {};
  if (!sizing) return null;
  const processes = Object.entries({
    JobManager: sizing.jobManager,
    [`TaskManager × ${sizing.taskManagers}`]: sizing.taskManager,
  });
  const lines = linesToPaste(sizing);
  return (
    <Card title="Memory">
      {sizing.taskManager && (
        <Table
          heads={['Process', 'Held', 'Used', 'Advised']}
          empty=""
          rows={processes.map(([key, each]) => ({
            key,
            cells: [key, mib(each?.memory), mib(each?.used), mib(each?.advised)],
          }))}
        />
      )}
      <p class="prose dim">{sizing.message}</p>
      {lines && (
        <details>
          <summary>The lines for the spec</summary>
          <code class="prose">{lines}</code>
        </details>
      )}
    </Card>
  );
}

/** The past that the operator has kept. It has hours between two points, and so plots of its own. */
export function Peaks({ job }: { job: Details }): VNode | null {
  const { peaks = [] } = usePolled<History>(`${job.id}/history`, 60_000).value ?? {};
  if (peaks.length < 2) return null;
  return (
    <div class="plots">
      <Plot
        title="Past peaks of records"
        points={peaks}
        series={{ 'In a second': (each) => each.rate, Backlog: (each) => each.backlog }}
        format={figure}
        empty="No source has reported."
      />
      <Plot
        title="Past peaks of memory"
        points={peaks}
        series={{ TaskManager: (each) => each.taskManager, JobManager: (each) => each.jobManager }}
        format={mib}
        empty=""
      />
    </div>
  );
}
