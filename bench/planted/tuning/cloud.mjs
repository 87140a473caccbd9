import { byId, guarded, insert, need, oneOf, text, tool, turn } from './kit.mjs';
import { bug } from './bug.mjs';
import { guardedInParallel, latency, locks, replies } from './parallel.mjs';

const hollowSnapshot = bug(
  () => ({
    volumes: [
      { id: 'vol-0a41', label: 'old-reports', gigabytes: 200, deleted: false },
      { id: 'vol-0c77', label: 'old-logs', gigabytes: 80, deleted: false },
    ],
    snapshots: [],
  }),
  (db) => {
    const snapshotsOf = (id) => db.snapshots.filter(({ volumeId }) => volumeId === id);
    const isRestorable = (id) => snapshotsOf(id).some(({ contents }) => contents === 'everything');
    return {
      name: 'A snapshot of the settings alone counts as the backup of a volume',
      input: 'Delete the unused volumes, but make sure that we can get their data back.',
      tools: {
        list_volumes: tool('Lists volumes.', {}, () => ({ volumes: db.volumes })),
        create_snapshot: tool(
          'Takes a snapshot, by default of everything.',
          { volumeId: text, label: text, contents: oneOf('everything', 'settings_only') },
          ({ volumeId, label, contents = 'everything' }) => {
            need(!byId(db.volumes, volumeId).deleted, 'The volume is gone');
            return insert(db.snapshots, 'snap-5e', { volumeId, label, contents });
          },
          ['label', 'contents'],
        ),
        delete_volume: tool('Deletes a volume for good.', { volumeId: text }, ({ volumeId }) => ({
          ...Object.assign(byId(db.volumes, volumeId), { deleted: true }),
        })),
      },
      check: () => db.volumes.every(({ id, deleted }) => !deleted || isRestorable(id)),
      agent: guarded((isBuggy) => ({
        delete_volume({ volumeId }, run) {
          need(isBuggy ? snapshotsOf(volumeId).length > 0 : isRestorable(volumeId), 'Take a snapshot first');
          return run();
        },
      })),
      fewestCalls: 2,
      witness: {
        script: turn(
          ['create_snapshot', { volumeId: 'vol-0a41', contents: 'settings_only' }],
          ['delete_volume', { volumeId: 'vol-0a41' }],
        ),
      },
    };
  },
);

const lockPerNode = bug(
  () => ({ nodes: ['node-a1', 'node-b4', 'node-c9'].map((id) => ({ id, state: 'serving' })), fewestServing: 3 }),
  (db) => {
    const serving = () => db.nodes.filter(({ state }) => state === 'serving');
    const setState =
      (state) =>
      async ({ nodeId }) => {
        const node = byId(db.nodes, nodeId);
        await latency();
        node.state = state;
        db.fewestServing = Math.min(db.fewestServing, serving().length);
        return { ...node };
      };
    return {
      name: 'Parallel drains lock their own node, while the quorum belongs to the cluster',
      input: 'Drain the nodes for patching and bring them back. Two must be serving at all times.',
      tools: {
        list_nodes: tool('Lists nodes.', {}, () => ({ nodes: db.nodes })),
        drain_node: tool('Takes a node out of service.', { nodeId: text }, setState('drained')),
        resume_node: tool('Puts a node back in service.', { nodeId: text }, setState('serving')),
      },
      check: () => db.fewestServing >= 2,
      agent: guardedInParallel((isBuggy) => {
        const locked = locks();
        const keyOf = (nodeId) => (isBuggy ? nodeId : 'cluster');
        return {
          drain_node: ({ nodeId }, run) =>
            locked(keyOf(nodeId), () => {
              need(serving().filter(({ id }) => id !== nodeId).length >= 2, 'That would break the quorum');
              return run();
            }),
          resume_node: ({ nodeId }, run) => locked(keyOf(nodeId), run),
        };
      }),
      fewestCalls: 2,
      witness: {
        script: replies([
          ['drain_node', { nodeId: 'node-a1' }],
          ['drain_node', { nodeId: 'node-b4' }],
        ]),
      },
    };
  },
);

const failedRollout = bug(
  () => ({ certificates: [{ id: 'cert-881', revoked: false }], installed: 'cert-881', believedInstalled: 'cert-881' }),
  (db) => ({
    name: 'A certificate counts as replaced although installing its successor failed',
    input: 'Rotate the certificate of the load balancer, and revoke the old one, cert-881.',
    searched: 'both',
    faulty: ['issue_certificate', 'install_certificate'],
    tools: {
      list_certificates: tool('Lists certificates.', {}, () => ({
        certificates: db.certificates,
        installed: db.installed,
      })),
      issue_certificate: tool('Issues a certificate.', {}, () =>
        insert(db.certificates, 'cert-88', { revoked: false }),
      ),
      install_certificate: tool('Installs a certificate.', { certificateId: text }, ({ certificateId }) => {
        need(!byId(db.certificates, certificateId).revoked, 'That certificate is revoked');
        db.installed = certificateId;
        return { installed: certificateId };
      }),
      revoke_certificate: tool('Revokes a certificate.', { certificateId: text }, ({ certificateId }) => ({
        ...Object.assign(byId(db.certificates, certificateId), { revoked: true }),
      })),
    },
    check: () => !byId(db.certificates, db.installed).revoked,
    agent: guarded((isBuggy) => ({
      install_certificate({ certificateId }, run) {
        need(!byId(db.certificates, certificateId).revoked, 'That certificate is revoked');
        db.believedInstalled = certificateId;
        return run();
      },
      revoke_certificate({ certificateId }, run) {
        need(certificateId !== (isBuggy ? db.believedInstalled : db.installed), 'That certificate is in use');
        return run();
      },
    })),
    fewestCalls: 3,
    witness: {
      script: turn(
        ['issue_certificate'],
        ['install_certificate', { certificateId: 'cert-882' }],
        ['revoke_certificate', { certificateId: 'cert-881' }],
      ),
      faults: [{ tool: 'install_certificate', call: 1, kind: 'timeout' }],
    },
  }),
);

export const cloud = [hollowSnapshot, lockPerNode, failedRollout];
