import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { CheckpointFigures, Flow } from '../../flink/flink.ts';
import type { LiveStatus } from '../../inspect/live-status.ts';
import { count, figure, memory, size, span } from '../../runtime/words.ts';
import type { Details } from '../details.ts';
import type { Row } from '../rows.ts';
import { Name } from './fleet-page.tsx';
import { Graph } from './graph.tsx';
import { linkTo } from './location.ts';
import { Memory, Peaks } from './memory.tsx';
import { Ago, Card, Empty, Facts, Loaded, Phase, Table } from './parts.tsx';
import { Plot } from './plot.tsx';
import type { Polled } from './requests.ts';

const MOST_POINTS = 720;
const POWERS_OF_TWO = Array.from({ length: 50 }, (_, n) => 2 ** n);

interface Samples {
  flow: (Flow & { at: number })[];
  checkpoints: CheckpointFigures[];
}

/** Flink keeps no series, so the page collects them while it is open. */
export function useSamples(live: LiveStatus | undefined): Samples {
  const [samples, setSamples] = useState<Samples>({ flow: [], checkpoints: [] });
  useEffect(() => {
    if (!live) return;
    setSamples(({ flow, checkpoints }) => {
      const fresh = (live.recentCheckpoints ?? []).filter(({ at }) => at > (checkpoints.at(-1)?.at ?? 0));
      return {
        flow: [...flow, ...(live.flow ? [{ ...live.flow, at: Date.now() }] : [])].slice(-MOST_POINTS),
        checkpoints: [...checkpoints, ...fresh].slice(-MOST_POINTS),
      };
    });
  }, [live]);
  return samples;
}

function Live({
  job,
  live,
  samples: { flow, checkpoints },
}: {
  job: Details;
  live: LiveStatus;
  samples: Samples;
}): VNode {
  if (!live.graph) return <Empty>The job is not running, so it has no graph and no figures.</Empty>;
  return (
    <>
      <Card title="Job graph">
        <Graph vertices={live.graph} findings={job.status?.findings} />
      </Card>
      <div class="plots">
        <Plot
          title="Records a second"
          points={flow}
          series={{ In: (each) => each.inPerSecond, Out: (each) => each.outPerSecond }}
          format={figure}
          empty="No source has reported yet."
        />
        <Plot
          title="Backlog"
          points={flow}
          series={{ Records: (each) => each.backlog }}
          format={figure}
          empty="No source of this job reports a backlog."
        />
        <Plot
          title="Checkpoint size"
          steps={POWERS_OF_TWO}
          points={checkpoints}
          series={{ Size: (each) => each.bytes }}
          format={(bytes) => (bytes < 10_240 ? `${figure(bytes)} B` : size(bytes))}
          empty="No checkpoint has completed yet."
        />
        <Plot
          title="Checkpoint time"
          points={checkpoints}
          series={{ Time: (each) => each.millis }}
          format={(millis) => `${figure(millis)} ms`}
          empty="No checkpoint has completed yet."
        />
      </div>
    </>
  );
}

const hostFacts = ({
  application,
  queue,
  cluster,
  version,
  status,
  usage,
  nodes,
}: Details): Record<string, string | undefined> => ({
  YarnCluster: cluster,
  Queue: queue,
  'Hadoop user': status?.application?.user,
  Flink: version,
  Application: application,
  Standby: status?.standby?.applicationId,
  Holds: usage && `${memory(usage.memoryMB)}, ${count(usage.vcores, 'core')}`,
  Nodes: [...new Set(nodes)].join(', ') || undefined,
});

function Outcome({ status }: Pick<Details, 'status'>): VNode {
  const { result, findings } = status ?? {};
  const { netRuntimeMs, accumulators, jobs } = result ?? {};
  return (
    <>
      {result && (
        <Card title="Result">
          <Facts
            values={{
              'It ran for': netRuntimeMs !== undefined && span(netRuntimeMs),
              Jobs: jobs?.length,
              ...accumulators,
            }}
          />
        </Card>
      )}
      {findings && (
        <Card title="Findings">
          {findings.map(({ reason, vertex, since, message }) => (
            <p key={reason + vertex + since}>
              <span class="badge degraded">{reason}</span> <strong>{vertex}</strong>{' '}
              <span class="dim">
                <Ago time={since} />
              </span>
              <span class="prose">{message}</span>
            </p>
          ))}
        </Card>
      )}
    </>
  );
}

export function JobOverview({
  job,
  live,
  samples,
}: {
  job: Details;
  live: Polled<LiveStatus>;
  samples: Samples;
}): VNode {
  const { revision, parallelism, lastIncident: incident, autoscaler, job: run } = job.status ?? {};
  return (
    <>
      <Outcome status={job.status} />
      <Card title="What runs">
        <Facts
          values={{
            Generation: revision?.generation,
            Parallelism: parallelism || undefined,
            ...hostFacts(job),
            Session: job.session && <a href={linkTo(`flinksessions/${job.namespace}/${job.session}`)}>{job.session}</a>,
            Job: run?.id,
            Jar: revision?.jarURI,
            Autoscaler: autoscaler?.message,
            'Last incident': incident && (
              <>
                <a href={linkTo(job.id, { tab: 'timeline' })}>{incident.reason}</a>, <Ago time={incident.time} />
              </>
            ),
          }}
        />
      </Card>
      <Loaded from={live}>{(value) => <Live job={job} live={value} samples={samples} />}</Loaded>
      <Peaks job={job} />
      <Memory job={job} />
    </>
  );
}

export function SessionOverview({ session, live, rows }: { session: Details; live?: LiveStatus; rows: Row[] }): VNode {
  const { slots } = live ?? {};
  const { taskManagers, jobs = [] } = session.status ?? {};
  // Flink does not list a FlinkJob that has stalled, or that waits.
  const own = rows.filter((row) => row.namespace === session.namespace && row.session === session.name && !row.active);
  const others = jobs.filter(({ managedBy }) => !own.some(({ name }) => name === managedBy));
  return (
    <>
      <Card title="What runs">
        <Facts
          values={{
            ...hostFacts(session),
            TaskManagers: taskManagers,
            Slots: slots && `${slots.free} of ${slots.total} free`,
          }}
        />
      </Card>
      <Card title="Jobs">
        <Table
          heads={['Job', 'State', 'Note']}
          empty="No job is in this session."
          rows={[
            ...own.map((row) => ({
              key: row.id,
              cells: [<Name row={row} />, <Phase row={row} />, <span class="prose">{row.concern}</span>],
            })),
            ...others.map(({ id, name, state }) => ({
              key: id,
              cells: [<span class="prose">{name}</span>, state, `Job ${id} has no FlinkJob.`],
            })),
          ]}
        />
      </Card>
    </>
  );
}
