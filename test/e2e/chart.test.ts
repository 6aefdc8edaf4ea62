import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import { CHART, helm, podOf, renderChart } from '../../sandbox/chart.ts';
import { Operator } from '../../sandbox/operator.ts';
import { condition, eventually, isReady, useSuite } from '../support/index.ts';

describe('the Helm chart', () => {
  const suite = useSuite({ cluster: false, operator: false });
  const run = (args, values) => helm(suite.sandbox.kubernetes, [...args, '--namespace', suite.namespace], values);
  const render = (values) => renderChart(suite.sandbox.kubernetes, suite.namespace, values);
  const clusterSpec = () => ({ ...suite.clusterManifests()[1].spec, hadoopConfigRef: undefined });

  /** Takes what follows `kubectl auth can-i`. */
  const can = (user, ...args) =>
    suite.kubectl('auth', 'can-i', '--as', user, ...args).then(
      () => true,
      (error) => (assert.match(error.message, /^no\b/m), false),
    );

  describe('installed', () => {
    // Releases own cluster-wide objects, so this one has the suite's name in its own.
    const release = `${suite.namespace}-flink-yarn-operator-helm`;
    const account = `system:serviceaccount:${suite.namespace}:${release}`;
    const upgrade = (values, ...args) =>
      run(['upgrade', '--install', release, CHART, ...args], { crds: { install: false }, ...values });
    let operator;
    after(async () => {
      await operator?.kill();
      await run(['uninstall', release, '--ignore-not-found']);
    });

    it("with Hadoop's files, gives a pod that finds its YarnCluster usable", async () => {
      const files = ['core-site', 'hdfs-site', 'yarn-site'].map(
        (name) => `--set-file=yarnCluster.hadoopConfig.${name}=${join(suite.sandbox.hadoop.confDir, name)}.xml`,
      );
      const yarnCluster = { create: true, name: suite.cluster, spec: clusterSpec() };
      await upgrade({ namespaces: [suite.namespace], yarnCluster }, ...files);
      const deployment = await suite.get('deployment', release);
      assert.equal(deployment.spec.replicas, 2);
      assert.deepEqual((await suite.get('pdb', release)).spec.selector, deployment.spec.selector);

      const kubeconfig = join(suite.sandbox.dir, 'data', `${release}.kubeconfig`);
      const pod = await podOf(suite.sandbox.kubernetes, deployment, kubeconfig);
      operator = new Operator(suite.sandbox, { name: `${suite.namespace}/pod`, ...pod });
      await operator.start();
      await suite.until('yarncluster', suite.cluster, isReady);
      const events = ['get', 'events', '-n=default', `--field-selector=involvedObject.name=${suite.cluster}`];
      await eventually(async () => (await suite.kubectl(...events)).includes('Usable'));
      const { startupProbe, livenessProbe, readinessProbe } = deployment.spec.template.spec.containers[0];
      for (const { httpGet } of [startupProbe, livenessProbe, readinessProbe]) {
        assert.equal((await fetch(`${operator.url}${httpGet.path}`)).status, 200);
      }
      assert.doesNotMatch(operator.log(), /forbidden/);
    });

    it('reads a Hadoop ConfigMap in another namespace only once that is listed', async () => {
      const [configMap, cluster] = suite.clusterManifests({}, `${suite.cluster}-elsewhere`);
      const hadoopConfigRef = { namespace: suite.outside.namespace, name: 'hadoop-conf' };
      await suite.apply(
        { ...configMap, metadata: hadoopConfigRef },
        { ...cluster, spec: { ...cluster.spec, hadoopConfigRef } },
      );
      await suite.until('yarncluster', cluster.metadata.name, (each) =>
        /forbidden/.test(condition(each, 'Ready').message),
      );
      await upgrade({ namespaces: [suite.namespace], rbac: { configNamespaces: [suite.outside.namespace] } });
      await suite.until('yarncluster', cluster.metadata.name, isReady);
      await operator.stop();
    });

    it('may do no more than it needs', async () => {
      const elsewhere = `-n=${suite.outside.namespace}`;
      assert.equal(await can(account, 'get', 'secrets'), true);
      for (const denied of [
        ['list', 'secrets'],
        ['get', 'secrets', '-n=default'],
        ['list', 'flinkjobs', elsewhere],
        ['update', 'configmaps', elsewhere],
        ['create', 'flinkjobs', elsewhere],
        ['create', 'flinksessions'],
        ['update', 'flinkbluegreenjobs'],
        ['delete', 'yarnclusters'],
        ['update', 'leases/another'],
      ]) {
        assert.equal(await can(account, ...denied), false, denied.join(' '));
      }
    });

    it('without `namespaces`, may do in every namespace what it did in the listed ones', async () => {
      const { rules } = await suite.get('role', `${release}-jobs`);
      await upgrade({});
      assert.deepEqual((await suite.get('clusterrole', `${release}-jobs`)).rules, rules);
      assert.equal(await can(account, 'watch', 'flinkjobs', '-A'), true);
      assert.equal(await can(account, 'list', 'secrets', '-A'), false);
    });

    it('lets editors write jobs but no status, and viewers only read', async () => {
      await suite.kubectl('create', 'rolebinding', 'editor', '--clusterrole=edit', '--user=editor');
      await suite.kubectl('create', 'rolebinding', 'viewer', '--clusterrole=view', '--user=viewer');
      await eventually(async () => (await can('editor', 'create', 'flinkjobs')) && can('editor', 'get', 'flinkjobs'));
      await eventually(() => can('viewer', 'list', 'flinksessions'));
      assert.equal(await can('editor', 'update', 'flinkjobs', '--subresource=status'), false);
      assert.equal(await can('viewer', 'patch', 'flinkjobs'), false);
    });
  });

  it('has a pod that the restricted profile admits, with the DNS settings given', async () => {
    const dns = {
      hostAliases: [{ ip: '192.0.2.1', hostnames: ['rm.hadoop'] }],
      dnsPolicy: 'None',
      dnsConfig: { nameservers: ['192.0.2.53'], searches: ['hadoop'] },
    };
    const chart = await render({ ...dns, image: { tag: 20270101 }, selfService: { enabled: true } });
    const { spec } = chart.find(({ kind }) => kind === 'Deployment').spec.template;
    await suite.kubectl('label', 'namespace', suite.namespace, 'pod-security.kubernetes.io/enforce=restricted');
    const pod = (name, more) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec: { ...spec, ...more } });
    await eventually(
      () => assert.rejects(suite.apply(pod(`root-${Date.now()}`, { securityContext: {} })), /restricted/),
      () => true,
    );
    await suite.apply(pod('operator'));
    const { hostAliases, dnsPolicy, dnsConfig, containers } = (await suite.get('pod', 'operator')).spec;
    assert.deepEqual({ hostAliases, dnsPolicy, dnsConfig }, dns);
    assert.equal(containers[0].image, 'flink-yarn-operator:20270101');
    assert.equal(containers[0].env[0].value, containers[0].volumeMounts[0].mountPath);
  });

  it('registers self-service only when told to, and gives its roles as told', async () => {
    assert.doesNotMatch(JSON.stringify(await render({ crds: { install: false } })), /self-service|subresources/);
    const chart = await render({ selfService: { enabled: true, logsFor: 'view', flinkUiFor: 'none' } });
    const named = (kind, end) => chart.find((each) => each.kind === kind && each.metadata.name.endsWith(end));
    const service = named('Service', '-self-service');
    const { metadata, spec } = named('Deployment', '-self-service').spec.template;
    const [{ args, ports }] = spec.containers;
    const selects = ({ selector }) =>
      Object.entries(selector.matchLabels ?? selector).every(([key, value]) => metadata.labels[key] === value);
    assert.deepEqual(
      [service, named('Deployment', '-operator')].map((each) => selects(each.spec)),
      [true, false],
    );
    assert.equal(named('PodDisruptionBudget', '-self-service').spec.unhealthyPodEvictionPolicy, 'AlwaysAllow');
    assert.deepEqual(
      chart.filter((each) => each.metadata.namespace === 'kube-system').map(({ kind }) => kind),
      ['RoleBinding'],
    );
    assert.equal(named('APIService', '').spec.service.name, service.metadata.name);
    assert.ok(
      args.includes(`--service=${service.metadata.name}`) && args.includes(`--listen=:${ports[0].containerPort}`),
    );
    assert.equal(service.spec.ports[0].targetPort, ports[0].name);
    const joins = (role) =>
      Object.keys(named('ClusterRole', role).metadata.labels)
        .join()
        .match(/aggregate-to-(\w+)/)?.[1];
    assert.deepEqual(['-inspect', '-deploy', '-logs', '-flink-ui'].map(joins), ['view', 'edit', 'view', undefined]);
  });

  it('hands its Service, alerts and dashboard to Prometheus and Grafana', async () => {
    const chart = await render({
      monitoring: { serviceMonitor: true, alerts: true, dashboard: true, labels: { release: 'p' } },
    });
    const kinds = ['Service', 'ServiceMonitor', 'PrometheusRule', 'ConfigMap'];
    const [service, monitor, rule, dashboard] = kinds.map((kind) => chart.find((each) => each.kind === kind));
    const file = (name) => readFile(join(CHART, 'files', name), 'utf8');
    assert.deepEqual({ ...service.metadata.labels, ...monitor.spec.selector.matchLabels }, service.metadata.labels);
    assert.equal(monitor.spec.endpoints[0].port, service.spec.ports[0].name);
    assert.deepEqual([monitor.metadata.labels.release, rule.metadata.labels.release], ['p', 'p']);
    assert.deepEqual(rule.spec, parse(await file('alerts.yaml')));
    assert.deepEqual(Object.values(dashboard.data), [await file('dashboard.json')]);
  });

  it('refuses a mistaken value by its name', async () => {
    await assert.rejects(render({ replicaCount: 3 }), /replicaCount/);
    await assert.rejects(render({ namespaces: 'orders' }), /namespaces/);
    await assert.rejects(render({ yarnCluster: { create: true } }), /distributions.*tenants/s);
    await assert.rejects(render({ yarnCluster: { spec: clusterSpec() } }), /yarnCluster.create=true/);
  });
});
