/** A real node of Kubernetes, on a machine of the sandbox's network: a kubelet, containerd, and pods on the same link. It needs root. */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { CHECKOUT } from './checkout.ts';
import { findOnPath, run } from './command.ts';
import { killDaemon, logFile, startDaemon } from './daemons.ts';
import { eventually } from './eventually.ts';
import { buildImage, IMAGE, PAUSE, podmanOf } from './image.ts';
import { kubectl } from './kubernetes.ts';
import { addMachine, linkOf, on, runOn } from './network.ts';
import type { Home, Machine, Sandbox } from './state.ts';
import { nodeHome } from './tools.ts';

export interface Node extends Machine {
  /** Ends the node and its pods. */
  stop(): Promise<void>;
}

const CGROUPS = '/sys/fs/cgroup';

export function requireContainerd(): void {
  if (!findOnPath('containerd') || !existsSync(join(CGROUPS, 'memory')))
    throw new Error("The sandbox's node needs containerd, and a machine with version 1 of cgroups.");
}

/** The node's own cgroup in each hierarchy, below that of this process. */
function cgroupsOf({ id }: Home): string[] {
  return [...readFileSync('/proc/self/cgroup', 'utf8').matchAll(/^\d+:(?:name=)?([^:]+):(.*)$/gm)].map(
    ([, name = '', path = '']) => join(CGROUPS, name, path, `flink-yarn-${id}`),
  );
}

function makeCgroup(folder: string): void {
  mkdirSync(folder);
  for (const file of ['cpuset.cpus', 'cpuset.mems'].filter((name) => existsSync(join(folder, name))))
    writeFileSync(join(folder, file), readFileSync(join(folder, '..', file)));
}

function removeCgroup(folder: string): void {
  if (!existsSync(folder)) return;
  for (const entry of readdirSync(folder, { withFileTypes: true }))
    if (entry.isDirectory()) removeCgroup(join(folder, entry.name));
  rmdirSync(folder);
}

const containerdConfig = (dir: string, plugins: string): string => `version = 2
root = "${dir}/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
grpc.address = "${dir}/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE}:latest"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "${plugins}", conf_dir = "${dir}/cni" }
`;

const kubeletConfig = (dir: string, { address }: Machine): object => ({
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  address,
  containerRuntimeEndpoint: `unix://${dir}/containerd.sock`,
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  // The kubelet then goes on where it may not raise its own limits.
  featureGates: { KubeletInUserNamespace: true },
  volumePluginDir: `${dir}/volume-plugins`,
  makeIPTablesUtilChains: false,
  failSwapOn: false,
  resolvConf: '',
  evictionHard: { 'memory.available': '100Mi' },
  imageGCHighThresholdPercent: 100,
});

function writeConfigs(dir: string, machine: Machine, plugins: string): void {
  const subnet = machine.address.replace(/\.\d+$/, '');
  const ipam = { type: 'host-local', ranges: [[{ subnet: `${subnet}.0/24`, rangeStart: `${subnet}.100` }]] };
  mkdirSync(join(dir, 'cni'), { recursive: true });
  writeFileSync(
    join(dir, 'cni/pods.conf'),
    JSON.stringify({ cniVersion: '0.4.0', name: 'pods', type: 'bridge', bridge: 'pods', ipam }),
  );
  writeFileSync(join(dir, 'containerd.toml'), containerdConfig(dir, plugins));
  writeFileSync(join(dir, 'kubelet.json'), JSON.stringify(kubeletConfig(dir, machine)));
}

/** Puts the machine's link into the bridge of its pods. */
function bridge(home: Home, machine: Machine): Promise<void> {
  const [link, address] = [linkOf(home), `${machine.address}/24`];
  const steps = [
    'link add pods up type bridge',
    `address del ${address} dev ${link}`,
    `link set ${link} master pods`,
    `address add ${address} dev pods`,
  ];
  return runOn(machine, ['ip', '-batch', '-'], `${steps.join('\n')}\n`);
}

async function loadImages(home: Home, dir: string): Promise<void> {
  const [podman, ...store] = podmanOf(home);
  await buildImage(home);
  for (const image of [PAUSE, IMAGE]) {
    const archive = join(dir, `${basename(image)}.tar`);
    await run(podman, [...store, 'save', '--output', archive, image]);
    await run('ctr', ['--address', join(dir, 'containerd.sock'), '--namespace=k8s.io', 'images', 'import', archive]);
  }
}

/** For a sandbox that `hasPods`. The node has the Dockerfile's image. */
export async function startNode(sandbox: Sandbox): Promise<Node> {
  const { kubernetes, hadoop } = sandbox;
  const [home, dir] = [await nodeHome(), join(sandbox.dir, 'data/node')];
  const machine = await addMachine(sandbox, 'kube', String(hadoop.network?.master.address).replace(/\d+$/, '50'));
  await bridge(sandbox, machine);
  writeConfigs(dir, machine, join(home, 'lib/cni'));
  const cgroups = cgroupsOf(sandbox);
  cgroups.forEach(makeCgroup);
  const inCgroups = [
    'sh',
    '-c',
    'for each in $0; do echo $$ > "$each/cgroup.procs"; done; exec "$@"',
    cgroups.join(' '),
  ] as const;
  const apart = ['unshare', '--mount', '--ipc', '--cgroup', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const kubelet = [
    join(home, 'bin/kubelet'),
    `--config=${dir}/kubelet.json`,
    `--kubeconfig=${kubernetes.kubeconfig}`,
    `--root-dir=${dir}/kubelet`,
    `--node-ip=${machine.address}`,
  ];
  await startDaemon(sandbox, {
    name: 'node',
    argv: [...inCgroups, ...on(machine), ...apart, 'bash', join(CHECKOUT, 'sandbox/node.sh'), dir, ...kubelet],
  });
  async function stop(): Promise<void> {
    await killDaemon(sandbox, 'node');
    await eventually(
      () => cgroups.forEach(removeCgroup),
      () => true,
      { what: "the node's processes to end" },
    );
  }
  try {
    const ready = (): Promise<string> =>
      kubectl(kubernetes, ['wait', '--for=condition=Ready', 'node/kube', '--timeout=0']);
    await eventually(ready, Boolean, {
      what: `the node to be ready; see ${logFile(sandbox, 'node')}`,
      intervalMs: 1000,
      timeoutMs: 45_000,
    });
    // The controller that would remove this taint does not run.
    await kubectl(kubernetes, ['patch', 'node', 'kube', '--type=merge', '-p', '{"spec": {"taints": null}}']);
    await loadImages(sandbox, dir);
  } catch (error) {
    await stop();
    throw error;
  }
  return { ...machine, stop };
}
