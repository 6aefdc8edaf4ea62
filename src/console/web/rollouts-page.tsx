import type { VNode } from 'preact';
import type { RolloutRow } from '../rows.ts';
import { linkTo } from './location.ts';
import { Card, Empty, Next, Table } from './parts.tsx';

const Member = ({
  member: { kind, namespace, name },
}: {
  member: { kind: string; namespace: string; name: string };
}): VNode => (
  <a href={linkTo(`${kind.toLowerCase()}s/${namespace}/${name}`)}>
    {namespace}/{name}
  </a>
);

const Progress = ({ rollout: { name, done, total, failed, health, reason } }: { rollout: RolloutRow }): VNode => (
  <p class={`rollout ${health}`}>
    <span class={`badge ${health}`}>{reason}</span>
    <progress aria-label={`Progress of ${name}`} value={done} max={total || 1} />
    <span>
      {done} of {total} done{failed.length > 0 && `, ${failed.length} failed`}
    </span>
  </p>
);

/** Those that are not over, for the fleet page. */
export const OpenRollouts = ({ rollouts }: { rollouts: RolloutRow[] }): VNode => (
  <>
    {rollouts
      .filter(({ health }) => health !== 'resting')
      .map((rollout) => (
        <section key={rollout.name} class={`card state ${rollout.health}`} aria-label={`Rollout ${rollout.name}`}>
          <a class="name" href={linkTo('rollouts')}>
            Rollout {rollout.name}
          </a>
          <Progress rollout={rollout} />
        </section>
      ))}
  </>
);

export function RolloutsPage({ rollouts }: { rollouts: RolloutRow[] }): VNode {
  if (rollouts.length === 0) return <Empty>There is no FlinkRollout, or you may not see them.</Empty>;
  return (
    <>
      <h1 class="unseen">Rollouts</h1>
      {rollouts.map((rollout) => (
        <Card key={rollout.name} title={rollout.name}>
          <Progress rollout={rollout} />
          <p class="prose">{rollout.message}</p>
          <Next step={rollout.next} />
          {rollout.moving.length + rollout.failed.length > 0 && (
            <Table
              heads={['Job or session', 'Its move']}
              empty=""
              rows={[...rollout.failed, ...rollout.moving.map((each) => ({ ...each, message: 'Under way' }))].map(
                (each) => ({
                  key: `${each.kind}/${each.namespace}/${each.name}`,
                  cells: [<Member member={each} />, <span class="prose">{each.message}</span>],
                }),
              )}
            />
          )}
        </Card>
      ))}
    </>
  );
}
