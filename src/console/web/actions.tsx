import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Action, Details } from '../details.ts';
import { linkTo } from './location.ts';
import { Notice } from './parts.tsx';
import { ask, failureOf } from './requests.ts';

/** `field` is what the action changes in the spec. */
const ACTIONS: Record<Action, { verb: string; effect: string; field?: string }> = {
  savepoint: { verb: 'Take a savepoint', effect: 'The job keeps running while Flink writes its state.' },
  restart: {
    verb: 'Restart',
    effect: 'The job moves to a new YARN application, with its state and a freshly fetched jar.',
    field: 'restartNonce',
  },
  suspend: {
    verb: 'Suspend',
    effect: 'The job stops, and processes nothing until it is resumed. A stateful job keeps its state.',
    field: 'job.state',
  },
  resume: { verb: 'Resume', effect: 'The job starts again, from the state that it has kept.', field: 'job.state' },
};

/** What is true of a job that has nothing to carry on from. */
const WITHOUT_STATE: Partial<Record<Action, string>> = {
  restart:
    'The job starts again from the beginning, with no state, in a new YARN application and with a freshly fetched jar.',
  suspend: 'The job stops, and what it has in memory is lost.',
  resume: 'The job starts again from the beginning, with no state.',
};

function Confirmation({ job, action, onClose }: { job: Details; action: Action; onClose: () => void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [isSent, setSent] = useState(false);
  const [failure, setFailure] = useState<string>();
  const { verb, effect, field } = ACTIONS[action];
  useLayoutEffect(() => dialog.current?.showModal(), []);
  function confirm(): void {
    setSent(true);
    ask(`${job.id}/${action}`, 'POST').then(
      () => {
        dialog.current?.close();
        if (action === 'savepoint') location.assign(linkTo(job.id, { tab: 'savepoints' }));
      },
      (error: unknown) => {
        setFailure(failureOf(error).message);
        setSent(false);
      },
    );
  }
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby="question">
      <h2 id="question">
        {verb}
        {field ? '' : ' of'} {job.namespace}/{job.name}?
      </h2>
      <p>{(job.isStateful ? undefined : WITHOUT_STATE[action]) ?? effect}</p>
      {field && job.gitOps && (
        <Notice title={`${job.gitOps} manages this job`}>
          This changes spec.{field}. If the manifest in Git sets that field, {job.gitOps} will put it back, and the job
          will follow. Change it in Git instead.
        </Notice>
      )}
      {failure && <Notice title="It was not done">{failure}</Notice>}
      <div class="buttons">
        <button type="button" onClick={() => dialog.current?.close()}>
          Cancel
        </button>
        <button type="button" class="primary" disabled={isSent} onClick={confirm}>
          {verb}
        </button>
      </div>
    </dialog>
  );
}

export function Actions({ job }: { job: Details }): VNode {
  const [asked, setAsked] = useState<Action>();
  const [failure, setFailure] = useState<string>();
  const [flinkUi, setFlinkUi] = useState<string>();
  async function openFlinkUi(): Promise<void> {
    setFailure(undefined);
    const { url } = await ask<{ url: string }>(`${job.id}/flink-ui`, 'POST');
    // A browser may block a tab that opens so long after the click, so the button then becomes a link.
    setFlinkUi(url);
    open(url, '_blank', 'noopener,noreferrer');
  }
  return (
    <>
      <div class="buttons">
        {flinkUi && (
          <a href={flinkUi} target="_blank" rel="noopener noreferrer">
            Flink's UI ↗
          </a>
        )}
        {!flinkUi && job.status?.jobManager && (
          <button
            type="button"
            onClick={() => void openFlinkUi().catch((error: unknown) => setFailure(failureOf(error).message))}
          >
            Open Flink's UI
          </button>
        )}
        {job.actions.map((action) => (
          <button key={action} type="button" onClick={() => setAsked(action)}>
            {ACTIONS[action].verb}
          </button>
        ))}
      </div>
      {failure && <Notice title="Flink's UI cannot be opened">{failure}</Notice>}
      {asked && <Confirmation job={job} action={asked} onClose={() => setAsked(undefined)} />}
    </>
  );
}
