import { Graph as Layout, layout } from '@dagrejs/dagre';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { FindingStatus } from '../../api/sizing.ts';
import type { Vertex } from '../../flink/flink.ts';

const BOX = { width: 236, height: 124 };

interface Point {
  x: number;
  y: number;
}

interface Drawing {
  width: number;
  height: number;
  centres: Point[];
  edges: Point[][];
}

/** `inputs` has, for each vertex, the positions of those that feed it. */
function draw(inputs: number[][]): Drawing {
  const graph = new Layout().setGraph({ rankdir: 'LR', ranksep: 48, nodesep: 20, marginx: 2, marginy: 2 });
  inputs.forEach((_, n) => graph.setNode(String(n), { ...BOX }));
  inputs.forEach((feeders, n) =>
    feeders.filter((from) => inputs[from]).forEach((from) => graph.setEdge(String(from), String(n), {})),
  );
  layout(graph);
  const { width = 0, height = 0 } = graph.graph() as Partial<Drawing>;
  return {
    width: Math.max(width, 0),
    height: Math.max(height, 0),
    centres: inputs.map((_, n) => graph.node(String(n)) as Point),
    edges: graph.edges().map((edge) => (graph.edge(edge) as { points: Point[] }).points),
  };
}

const Share = ({ label, value, tone }: { label: string; value?: number; tone: string }): VNode => (
  <label class={`share ${tone}`}>
    {label}
    <progress value={value ?? 0} />
    <span>{value === undefined ? '–' : `${Math.round(value * 100)}%`}</span>
  </label>
);

export function Graph({ vertices, findings = [] }: { vertices: Vertex[]; findings?: FindingStatus[] }): VNode {
  const inputs = vertices.map((vertex) => vertex.inputs);
  const { width, height, centres, edges } = useMemo(() => draw(inputs), [JSON.stringify(inputs)]);
  return (
    <div class="graph" tabIndex={0} role="group" aria-label="The operators, from sources to sinks">
      <div style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
            <path d="M0 0L8 4L0 8z" />
          </marker>
          {edges.map((points, n) => (
            <polyline key={n} points={points.map(({ x, y }) => `${x},${y}`).join(' ')} marker-end="url(#arrow)" />
          ))}
        </svg>
        {vertices.map(({ name, parallelism, status, busy, backPressured }, n) => {
          const { x = 0, y = 0 } = centres[n] ?? {};
          const box = {
            left: `${x - BOX.width / 2}px`,
            top: `${y - BOX.height / 2}px`,
            width: `${BOX.width}px`,
            height: `${BOX.height}px`,
          };
          const found = findings.filter(({ vertex }) => vertex && name.startsWith(vertex.replace(/…$/, '')));
          return (
            <article key={n} class={found.length > 0 ? 'vertex degraded' : 'vertex'} style={box}>
              <strong title={name}>{name}</strong>
              <span class="dim">
                {found.length === 0 && `${status.toLowerCase()}, `}parallelism {parallelism}
                {found.map(({ reason }) => (
                  <span key={reason} class="badge degraded">
                    {reason}
                  </span>
                ))}
              </span>
              <Share label="Busy" value={busy} tone="progressing" />
              <Share label="Back pressure" value={backPressured} tone="degraded" />
            </article>
          );
        })}
      </div>
    </div>
  );
}
