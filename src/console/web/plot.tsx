import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { HOUR } from '../../runtime/clock.ts';
import { Card, Empty } from './parts.tsx';

interface Scale {
  format: (value: number) => string;
  /** The distances that ticks may have. Default: round decimal ones. */
  steps?: number[];
}

interface Props<P> extends Scale {
  title: string;
  points: P[];
  series: Record<string, (point: P) => number | undefined>;
  /** Shown while no point has a value. */
  empty: string;
}

const HEIGHT = 150;

/** At least half a minute, which uPlot would make days of for a single point. */
function spanOf(times: number[]): [number, number] {
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  return [Math.min(first, last - 30), last];
}

function optionsFor(element: HTMLElement, names: string[], { format, steps }: Scale): uPlot.Options {
  // A canvas knows no CSS, so it asks for the colours each time that it draws.
  const colour = (name: string) => (): string => getComputedStyle(element).getPropertyValue(`--${name}`);
  const axis = { stroke: colour('dim'), grid: { stroke: colour('line'), width: 1 }, ticks: { show: false } };
  const isOld = (seconds: number): boolean => seconds * 1000 < Date.now() - 12 * HOUR;
  const clock = (seconds: number): string =>
    new Date(seconds * 1000).toLocaleTimeString(
      'en-GB',
      isOld(seconds) ? { weekday: 'short', hour: '2-digit', minute: '2-digit' } : {},
    );
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [8, 24, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { range: ({ data: [times] }) => spanOf(Array.from(times)) },
      y: { range: (_plot, _least, most) => [0, (most || 1) * 1.15] },
    },
    axes: [
      { ...axis, size: 28, space: 90, values: (_plot, ticks) => ticks.map(clock) },
      { ...axis, size: 72, ...(steps && { incrs: steps }), values: (_plot, ticks) => ticks.map(format) },
    ],
    series: [
      {},
      ...names.map((label, n) => ({
        label,
        width: 2,
        dash: n ? [6, 4] : [],
        stroke: colour(n ? 'healthy' : 'progressing'),
      })),
    ],
  };
}

function Canvas({ names, data, ...scale }: Scale & { names: string[]; data: uPlot.AlignedData }): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  useLayoutEffect(() => {
    const element = holder.current;
    if (!element) return undefined;
    const drawn = (plot.current = new uPlot(optionsFor(element, names, scale), data, element));
    const resizing = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      drawn.destroy();
    };
  }, []);
  useLayoutEffect(() => plot.current?.setData(data), [data]);
  return <div ref={holder} />;
}

/** The newest values also stand as text, for those who cannot see the lines. */
export function Plot<P extends { at: number }>({ title, points, series, format, steps, empty }: Props<P>): VNode {
  const names = Object.keys(series);
  const values = Object.values(series).map((valueOf) => points.map((point) => valueOf(point) ?? null));
  if (values.flat().every((value) => value === null))
    return (
      <Card title={title}>
        <Empty>{empty}</Empty>
      </Card>
    );
  return (
    <Card title={title}>
      <p class="legend">
        {names.map((name, n) => {
          const newest = values[n]?.at(-1) ?? null;
          return (
            newest !== null && (
              <span key={name} class={n ? 'healthy' : 'progressing'}>
                {name} <strong>{format(newest)}</strong>
              </span>
            )
          );
        })}
      </p>
      <Canvas names={names} data={[points.map(({ at }) => at / 1000), ...values]} format={format} steps={steps} />
    </Card>
  );
}
