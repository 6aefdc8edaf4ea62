import type { VNode } from 'preact';
import type { Capacity } from '../../inspect/capacity.ts';
import { sharesOf } from '../../runtime/usage.ts';
import { memory } from '../../runtime/words.ts';
import type { Row } from '../rows.ts';
import { Name } from './fleet-page.tsx';
import { valuesOf } from './fleet.ts';
import type { Place } from './location.ts';
import { Card, Choice, Empty, Facts, Loaded, optionsOf, Phase, Table } from './parts.tsx';
import { usePolled } from './requests.ts';

const Queues = ({ capacity: { queues, user } }: { capacity: Capacity }): VNode => (
  <Table
    heads={['Queue', 'Used by all', `By Flink as ${user}`, 'Room left', 'Use']}
    empty="No queue."
    rows={queues.map(({ name, heldMb, usedMb = heldMb, freeMb }) => ({
      key: name,
      cells: [
        name,
        memory(usedMb),
        memory(heldMb),
        freeMb === undefined ? 'YARN has no such queue' : memory(freeMb),
        freeMb !== undefined && <progress aria-label={`Use of ${name}`} value={usedMb} max={usedMb + freeMb} />,
      ],
    }))}
  />
);

function Holders({ capacity, rows }: { capacity: Capacity; rows: Row[] }): VNode {
  const holderOf = (id: string): VNode | string => {
    const users = rows.filter(({ application }) => application === id);
    const row = users.find(({ isSession }) => isSession) ?? users[0];
    return row ? <Name row={row} /> : 'An upgrade under way';
  };
  return (
    <Table
      heads={['Holder', 'Application', 'Queue', 'Memory', 'Cores']}
      empty="Nothing of this namespace runs now."
      rows={capacity.applications.map(({ id, queue, memoryMb, vcores }) => ({
        key: id,
        cells: [holderOf(id), id, queue, memory(memoryMb), vcores],
      }))}
    />
  );
}

function Distributions({ known = [], rows }: { known?: Capacity['distributions']; rows: Row[] }): VNode {
  const names = new Set([...known.map(({ name }) => name), ...rows.flatMap(({ distribution }) => distribution ?? [])]);
  return (
    <Table
      heads={['Name', 'Flink', 'Used by', 'Outdated', 'Note']}
      empty="None is known."
      rows={[...names].map((name) => {
        const { version, message } = known.find((each) => each.name === name) ?? {};
        const users = rows.filter(({ distribution }) => distribution === name);
        return {
          key: name,
          cells: [name, version, users.length, users.filter(({ outdated }) => outdated).length, message],
        };
      })}
    />
  );
}

const Namespaces = ({ rows }: { rows: Row[] }): VNode => (
  <Table
    heads={['Queue and namespace', 'Jobs and sessions', 'Memory', 'Cores']}
    empty="Nothing runs on this cluster now."
    rows={sharesOf(rows.map(({ queue, namespace, usage }) => ({ name: `${queue} · ${namespace}`, usage }))).map(
      (share) => ({
        key: share.name,
        cells: [share.name, share.holders, memory(share.memoryMB), share.vcores],
      }),
    )}
  />
);

const Sessions = ({ rows }: { rows: Row[] }): VNode => (
  <Table
    heads={['Session', 'Phase', 'FlinkJobs']}
    empty="There is no session on this cluster."
    rows={rows
      .filter(({ isSession }) => isSession)
      .map((row) => ({
        key: row.id,
        cells: [
          <Name row={row} />,
          <Phase row={row} />,
          rows.filter(({ namespace, session }) => namespace === row.namespace && session === row.name).length,
        ],
      }))}
  />
);

/** Room and holdings are asked for as one namespace's tenant. The rest comes from the fleet. */
function Cluster({ cluster, namespace, rows }: { cluster: string; namespace: string; rows: Row[] }): VNode {
  const capacity = usePolled<Capacity>(
    `yarnclusters/${encodeURIComponent(namespace)}/${encodeURIComponent(cluster)}`,
    15_000,
  );
  return (
    <>
      <Loaded from={capacity}>
        {(value) => (
          <>
            <Card title="Queues">
              <Facts
                values={{
                  Nodes: value.nodes,
                  Memory: memory(value.totalMb),
                  'Free in the cluster': memory(value.freeMb),
                }}
              />
              <Queues capacity={value} />
            </Card>
            <Card title={`Who holds what in ${namespace}`}>
              <Holders capacity={value} rows={rows} />
            </Card>
          </>
        )}
      </Loaded>
      <Card title="Usage by queue and namespace">
        <Namespaces rows={rows} />
      </Card>
      <div class="columns">
        <Card title="Distributions">
          <Distributions known={capacity.value?.distributions} rows={rows} />
        </Card>
        <Card title="Sessions">
          <Sessions rows={rows} />
        </Card>
      </div>
    </>
  );
}

export function ClusterPage({ rows, query }: { rows: Row[]; query: Place['query'] }): VNode {
  const clusters = valuesOf(rows, 'cluster');
  // A cluster that holds nothing may be only a typing mistake.
  const [largest] = sharesOf(rows.map(({ cluster: name, usage }) => ({ name, usage })));
  const cluster = query.cluster ?? largest?.name ?? clusters[0];
  const onIt = rows.filter((row) => row.cluster === cluster);
  const namespaces = valuesOf(onIt, 'namespace');
  const namespace = namespaces.find((each) => each === query.namespace) ?? namespaces[0];
  if (cluster === undefined || namespace === undefined)
    return <Empty>A cluster shows here once one of your jobs or sessions names it.</Empty>;
  return (
    <>
      <h1 class="unseen">Cluster</h1>
      <div class="controls">
        <Choice name="cluster" label="YarnCluster" value={cluster} options={optionsOf(clusters)} />
        <Choice name="namespace" label="As namespace" value={namespace} options={optionsOf(namespaces)} />
      </div>
      <Cluster cluster={cluster} namespace={namespace} rows={onIt} />
    </>
  );
}
