/** Queries, each with two edits of its own. edits.test.ts adds more to each. `table` names one of connectors.ts. */

/**
 * An edit replaces texts, and `is` lists the verdicts other than `kept` that it should get. A filter that is added lets all
 * rows of the first files through, so that a run of the new script from the start gives what "kept, other input" promises.
 */
const edit = (title, is, ...replacements) => ({ title, is, replacements });

const OTHER = ['other input'];
const REPLACED = ['dropped', 'new'];

const window = (kind, sizes) => `TABLE(${kind}(TABLE sales, DESCRIPTOR(ts), ${sizes}))`;
const seconds = (n) => `INTERVAL '${n}' SECOND`;

export const QUERIES = {
  sum: {
    query: 'SELECT k, SUM(v), 0 FROM sales GROUP BY k',
    edits: [
      edit('a filter', OTHER, ['FROM sales', 'FROM sales WHERE id <> 15']),
      edit('another column of the same type', REPLACED, ['SUM(v)', 'SUM(w)']),
    ],
  },
  'two sums': {
    query: 'SELECT k, SUM(v * 2), SUM(v * 3) FROM sales GROUP BY k',
    edits: [
      edit('they change places', REPLACED, ['SUM(v * 2), SUM(v * 3)', 'SUM(v * 3), SUM(v * 2)']),
      edit('a projection after them', [], ['SELECT k,', 'SELECT UPPER(k),']),
    ],
  },
  formula: {
    query: 'SELECT k, SUM(CASE WHEN v > 1000 THEN 0 ELSE v END), COUNT(*) FROM sales GROUP BY k',
    edits: [
      edit('it is corrected', OTHER, ['v > 1000', 'v > 150']),
      edit('the key is computed otherwise', REPLACED, ['SELECT k,', 'SELECT UPPER(k),'], ['BY k', 'BY UPPER(k)']),
    ],
  },
  aliases: {
    query:
      'SELECT who, SUM(amount) AS total, MAX(amount) FROM (SELECT k AS who, v + 1 AS amount FROM sales) GROUP BY who',
    edits: [
      edit('all are renamed', [], ['who', '`the buyer`'], ['amount', 'w'], ['total', 'everything']),
      edit('one stands for another column', REPLACED, ['v + 1 AS', 'w + 1 AS']),
    ],
  },
  distinct: {
    query: 'SELECT k, COUNT(DISTINCT w), COUNT(*) FILTER (WHERE v > 30) FROM sales GROUP BY k',
    edits: [
      edit(
        'parallelism 2 and a filter',
        OTHER,
        ['FROM sales', 'FROM sales WHERE id < 20'],
        ['--SET', "SET 'parallelism.default' = '2';"],
      ),
      edit('not distinct any more', REPLACED, ['DISTINCT w', 'w']),
    ],
  },
  'aggregate of aggregates': {
    query: "SELECT 'all', MAX(total), COUNT(*) FROM (SELECT k, SUM(v) AS total FROM sales GROUP BY k)",
    edits: [
      edit('the inner one changes', REPLACED, ['SUM(v)', 'MIN(v)']),
      edit('the outer one changes', REPLACED, ['MAX(total)', 'MIN(total)']),
    ],
  },
  'two alike': {
    query:
      'SELECT k, SUM(v), 1 FROM sales WHERE w = 1 GROUP BY k UNION ALL SELECT k, SUM(v), 2 FROM sales WHERE w = 2 GROUP BY k',
    edits: [
      edit(
        'they change places',
        [],
        ['1 FROM sales WHERE w = 1', '#'],
        ['2 FROM sales WHERE w = 2', '1 FROM sales WHERE w = 1'],
        ['#', '2 FROM sales WHERE w = 2'],
      ),
      edit(
        'the first is removed',
        ['dropped'],
        ['SELECT k, SUM(v), 1 FROM sales WHERE w = 1 GROUP BY k UNION ALL ', ''],
      ),
    ],
  },
  'mini-batches': {
    settings: {
      'table.exec.mini-batch.enabled': true,
      'table.exec.mini-batch.allow-latency': '50ms',
      'table.exec.mini-batch.size': 100,
    },
    query: 'SELECT k, AVG(v) AS mean, COUNT(*) FROM sales GROUP BY k',
    edits: [
      edit('an alias and a filter', OTHER, ['mean', 'average'], ['FROM sales', 'FROM sales WHERE id <> 14']),
      edit('another column', REPLACED, ['AVG(v)', 'AVG(w)']),
    ],
  },
  'grouping sets': {
    query: "SELECT COALESCE(k, 'all'), SUM(v), COUNT(*) FROM sales GROUP BY ROLLUP (k)",
    edits: [edit('a projection', [], ["'all'", "'total'"]), edit('another function', REPLACED, ['SUM(v)', 'MAX(v)'])],
  },
  'tumbling window': {
    query: `SELECT k, SUM(v), COUNT(*) FROM ${window('TUMBLE', seconds(5))} GROUP BY k, window_start, window_end`,
    edits: [
      edit('a filter', OTHER, [' GROUP BY', ' WHERE id <> 14 GROUP BY']),
      edit('another length', REPLACED, [seconds(5), seconds(10)]),
    ],
  },
  'hopping window': {
    query: `SELECT k, MAX(v) AS most, SECOND(window_end) FROM ${window('HOP', `${seconds(5)}, ${seconds(10)}`)} GROUP BY k, window_start, window_end`,
    edits: [
      edit('an alias and a projection', [], ['most', 'top'], ['SECOND(window_end)', 'SECOND(window_start)']),
      edit('another column', REPLACED, ['MAX(v)', 'MAX(w)']),
    ],
  },
  'running total': {
    query: 'SELECT k, SUM(v) OVER (PARTITION BY k ORDER BY ts) AS total, v FROM sales',
    edits: [
      edit('an alias, and a projection that the planner puts first', OTHER, ['AS total, v', 'AS so_far, v + 1']),
      edit('another partition', REPLACED, ['BY k', 'BY w']),
    ],
  },
  join: {
    query: 'SELECT s.k, s.v, r.v FROM sales AS s JOIN returns AS r ON s.w = r.w',
    edits: [
      edit(
        'aliases and a filter',
        OTHER,
        ['AS s ', 'AS x '],
        ['SELECT s.k, s.v', 'SELECT x.k, x.v'],
        ['ON s.w = r.w', 'ON x.w = r.w WHERE r.v <> 150'],
      ),
      edit('the tables change places', REPLACED, ['sales AS s JOIN returns AS r', 'returns AS s JOIN sales AS r']),
    ],
  },
  'outer join': {
    query: 'SELECT s.k, s.v, r.v FROM sales AS s LEFT JOIN returns AS r ON s.id = r.id + 6',
    edits: [
      edit('a projection', [], ['s.v, r.v', 's.v, COALESCE(r.v, -1)']),
      edit('another condition', REPLACED, ['r.id + 6', 'r.id + 7']),
    ],
  },
  'interval join': {
    query: `SELECT s.k, s.v, r.v FROM sales AS s JOIN returns AS r ON s.k = r.k AND r.ts BETWEEN s.ts - ${seconds(4)} AND s.ts`,
    edits: [
      edit('the columns are given in another order', [], ['s.v, r.v', 'r.v, s.v']),
      edit('another interval', REPLACED, [seconds(4), seconds(8)]),
    ],
  },
  'top two': {
    query:
      'SELECT k, v, place FROM (SELECT k, v, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC) AS place FROM sales) WHERE place <= 2',
    edits: [
      edit('an alias and a filter', OTHER, ['place', 'n'], ['FROM sales', 'FROM sales WHERE v <> 240']),
      edit('the other way round', REPLACED, ['v DESC', 'v ASC']),
    ],
  },
  deduplication: {
    query:
      'SELECT k, v, 0 FROM (SELECT k, v, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS n FROM sales) WHERE n = 1',
    edits: [
      edit('a projection', [], ['v, 0', 'v, v * 2']),
      edit('it keeps another column', REPLACED, ['k, v,', 'k, w,']),
    ],
  },
  union: {
    query: 'SELECT k, SUM(v), COUNT(*) FROM (SELECT k, v FROM sales UNION ALL SELECT k, v FROM returns) GROUP BY k',
    edits: [
      edit(
        'its branches change places',
        [],
        ['sales UNION ALL SELECT k, v FROM returns', 'returns UNION ALL SELECT k, v FROM sales'],
      ),
      edit('a branch gives another column', REPLACED, ['k, v FROM returns', 'k, w FROM returns']),
    ],
  },
  view: {
    query: 'SELECT k, SUM(v), COUNT(*) FROM valid_sales GROUP BY k',
    edits: [
      edit('it is written out', [], ['valid_sales', 'sales WHERE v > 0']),
      edit('its state gets a time to live', REPLACED, ['SELECT k', "SELECT /*+ STATE_TTL('valid_sales' = '1h') */ k"]),
    ],
  },
  changelog: {
    query: 'SELECT k, SUM(v), MIN(v) FROM balances GROUP BY k',
    edits: [
      edit(
        'a projection and parallelism 2',
        [],
        ['MIN(v)', 'MIN(v) + 1'],
        ['--SET', "SET 'parallelism.default' = '2';"],
      ),
      edit('it reads another table', REPLACED, ['balances', 'sales']),
    ],
  },
  Kafka: {
    table: 'topic',
    query: 'SELECT k, SUM(v), COUNT(*) FROM topic GROUP BY k',
    edits: [
      edit('a filter on a column that was not read', OTHER, ['FROM topic', 'FROM topic WHERE id <> 15']),
      edit('another column', REPLACED, ['SUM(v)', 'SUM(w)']),
    ],
  },
  Paimon: {
    table: 'lake',
    query: 'SELECT k, SUM(v), COUNT(*) FROM lake GROUP BY k',
    edits: [
      edit('a filter that is pushed down', OTHER, ['FROM lake', 'FROM lake WHERE id <> 15']),
      edit('a projection and an alias', [], ['SELECT k, SUM(v)', 'SELECT UPPER(k), SUM(v) AS total']),
    ],
  },
  'JDBC lookup': {
    table: 'names',
    query:
      'SELECT n.name, SUM(s.v), COUNT(*) FROM (SELECT *, PROCTIME() AS p FROM sales) AS s JOIN names FOR SYSTEM_TIME AS OF s.p AS n ON s.k = n.k GROUP BY n.name',
    edits: [
      edit(
        'aliases and a filter',
        OTHER,
        ['AS n ', 'AS x '],
        ['n.', 'x.'],
        [' GROUP BY', ' WHERE s.id <> 15 GROUP BY'],
      ),
      edit('it sums a column that is looked up', REPLACED, ['SUM(s.v)', 'SUM(n.rate)']),
    ],
  },
};
