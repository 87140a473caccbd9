// Capture, recording and replay of one long run, against the bare loop and the peers.
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { median, report } from '../measure.mjs';
import { startModel, WORKLOADS } from './workloads.mjs';

const { MODES = 'capture,record,replay', PEERS = '1', ROUNDS = '1', PROFILE } = process.env;

/** The peer of each mode, and the goal for peak memory against the bare loop. */
const CONTESTS = {
  capture: { peer: 'OpenInference', peerMode: 'openinference', memory: 1.25 },
  record: { peer: 'nock', peerMode: 'nock-record', memory: 1.5, cpu: 1.4 },
  replay: { peer: 'nock', peerMode: 'nock-replay', memory: 1.5, cpu: 1 },
};

/** On Linux a program's peak memory starts at that of its parent, so the parent is a shell. */
const IN_SHELL = ['-c', '"$@"; exit', 'bash', process.execPath, ...process.execArgv];

const megabytesIn = (folder) =>
  readdirSync(folder).reduce((sum, file) => sum + statSync(join(folder, file)).size, 0) / 1e6;

/** `captureGoal` is for CPU time against the bare loop. */
export async function compareLongRun(name, captureGoal) {
  const { title } = WORKLOADS[name];
  const model = await startModel(WORKLOADS[name]);
  const [ownFolder, peerFolder] = [0, 1].map(() => mkdtempSync(join(tmpdir(), 'tracespec-bench-')));

  async function measure(mode, folder = ownFolder) {
    const profile = PROFILE ? ['--cpu-prof', `--cpu-prof-dir=${PROFILE}`, `--cpu-prof-name=${name}-${mode}.json`] : [];
    const program = [join(import.meta.dirname, 'contestant.mjs'), name, mode, model.address().port, folder];
    const rounds = [];
    while (rounds.length < Number(ROUNDS)) {
      const { stdout } = await promisify(execFile)('bash', [...IN_SHELL, ...profile, ...program]);
      rounds.push(JSON.parse(stdout));
    }
    return { ms: median(rounds.map(({ ms }) => ms)), mb: median(rounds.map(({ mb }) => mb)) };
  }

  try {
    const bare = await measure('bare');
    for (const mode of MODES.split(',')) {
      const { peer, peerMode, memory, cpu = captureGoal } = CONTESTS[mode];
      const ours = await measure(mode);
      const theirs = PEERS === '0' ? undefined : await measure(peerMode, peerFolder);
      const row = (key) => ({
        ours: ours[key],
        peers: { 'the bare loop': bare[key], ...(theirs && { [peer]: theirs[key] }) },
      });
      report({ work: `${title}: ${mode}, CPU time`, ...row('ms'), goal: { within: cpu } });
      report({ work: `${title}: ${mode}, peak memory`, ...row('mb'), unit: 'MB', goal: { within: memory } });
      if (mode !== 'record') continue;
      const peers = theirs && { [peer]: megabytesIn(peerFolder) };
      report({ work: `${title}: the recording`, ours: megabytesIn(ownFolder), peers, unit: 'MB', goal: { under: 5 } });
    }
  } finally {
    for (const folder of [ownFolder, peerFolder]) rmSync(folder, { recursive: true });
  }
}
