/** The pieces that every page is made of. */
import type { ComponentChildren, VNode } from 'preact';
import type { NextStep } from '../../inspect/runbook.ts';
import { span } from '../../runtime/words.ts';
import type { Row } from '../rows.ts';
import { refine } from './location.ts';
import type { Polled, RequestFailed } from './requests.ts';

interface Children {
  children: ComponentChildren;
}

export const TITLES: Record<number, string> = {
  0: 'Disconnected',
  401: 'The secret is missing',
  403: 'You may not see this',
  404: 'Not found',
};

export const Notice = ({ title, children }: Children & { title: string }): VNode => (
  <div class="notice" role="alert">
    <strong>{title}</strong>
    <p>{children}</p>
  </div>
);

const Failed = ({ failure }: { failure: RequestFailed }): VNode => (
  <Notice title={TITLES[failure.code] ?? 'Not available'}>{failure.message}</Notice>
);

export const Empty = ({ children }: Children): VNode => (
  <p class="empty" role="status">
    {children}
  </p>
);

/** What was loaded stays in view under a later failure, and looks stale. A console that does not answer has a notice of its own. */
export function Loaded<T>({ from, children }: { from: Polled<T>; children: (value: T) => ComponentChildren }): VNode {
  return (
    <>
      {from.failure && (from.failure.code !== 0 || from.value === undefined) && <Failed failure={from.failure} />}
      {from.value === undefined ? (
        !from.failure && <Empty>Loading…</Empty>
      ) : (
        <div class={from.failure ? 'loaded stale' : 'loaded'}>{children(from.value)}</div>
      )}
    </>
  );
}

export const Card = ({ title, children }: Children & { title: string }): VNode => (
  <section class="card" aria-label={title}>
    <h2>{title}</h2>
    {children}
  </section>
);

export const Phase = ({ row: { health, phase } }: { row: Row }): VNode => (
  <span class={`badge ${health}`}>{health === 'stalled' || health === 'degraded' ? `${phase}, ${health}` : phase}</span>
);

/** What the runbook says. */
export const Next = ({ step }: { step?: NextStep }): VNode | null =>
  step ? (
    <div class="next">
      <p>{step.advice.split('`').map((part, n) => (n % 2 ? <code key={n}>{part}</code> : part))}</p>
      <Facts
        values={{
          Runs: step.runs.replaceAll('`', ''),
          Data: step.data,
          Try: <code>{step.command}</code>,
          Runbook: step.link,
        }}
      />
    </div>
  ) : null;

export const Ago = ({ time }: { time: string | number }): VNode => (
  <time title={new Date(time).toLocaleString()}>{span(Date.now() - new Date(time).getTime())} ago</time>
);

/** Those without a value are left out. */
export const Facts = ({ values }: { values: Record<string, ComponentChildren> }): VNode => (
  <dl class="facts">
    {Object.entries(values).map(
      ([label, value]) =>
        (value || value === 0) && (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

interface TableProps {
  heads: string[];
  rows: { key: string; cells: ComponentChildren[]; isStale?: boolean }[];
  empty: string;
}

export function Table({ heads, rows, empty }: TableProps): VNode {
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  return (
    <table>
      <thead>
        <tr>
          {heads.map((head) => (
            <th key={head}>{head}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ key, cells, isStale }) => (
          <tr key={key} class={isStale ? 'stale' : undefined}>
            {cells.map((cell, n) => (
              <td key={heads[n]}>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A control that sets the part of the address's query with this name. */
interface Control {
  name: string;
  label: string;
  value: string | undefined;
}

/** `options` are pairs of a value and its words. */
export function Choice({ name, label, value = '', options }: Control & { options: [string, string][] }): VNode {
  const all: [string, string][] = options.some(([each]) => each === value) ? options : [...options, [value, value]];
  return (
    <label>
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={(event) => refine({ [name]: event.currentTarget.value })}>
        {all.map(([each, words]) => (
          <option key={each} value={each}>
            {words}
          </option>
        ))}
      </select>
    </label>
  );
}

export const optionsOf = (values: string[]): [string, string][] => values.map((value) => [value, value]);

export const Search = ({ name, label, value = '', hint }: Control & { hint: string }): VNode => (
  <label class="wide">
    <span>{label}</span>
    <input
      type="search"
      value={value}
      placeholder={hint}
      onInput={(event) => refine({ [name]: event.currentTarget.value })}
    />
  </label>
);
