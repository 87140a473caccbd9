import { byId, call, count, date, get, guarded, insert, must, oneOf, oneTurn, plant, sum, text, tool } from './kit.mjs';

const leave = plant({ requests: [], balance: 12, firstAsked: {} }, (db) => {
  const active = () => db.requests.filter(({ status }) => status === 'booked');
  return {
    name: 'Cancelling shortened leave gives back the days first asked for',
    tools: {
      get_leave: tool({}, () => ({ allowanceDays: 12, requests: db.requests })),
      book_leave: tool({ start: date, days: count }, ({ start, days }) =>
        insert(db.requests, 'LV-', 310, { start, days, status: 'booked' }),
      ),
      change_leave: tool({ requestId: text, days: count }, ({ requestId, days }) =>
        Object.assign(get(active(), requestId), { days }),
      ),
      cancel_leave: tool({ requestId: text }, ({ requestId }) =>
        Object.assign(get(active(), requestId), { status: 'cancelled' }),
      ),
    },
    check: () => sum(active(), 'days') <= 12,
    agent: guarded(({ isBuggy }) => ({
      async book_leave({ days }, run) {
        must(days <= db.balance, `Only ${db.balance} days are left`);
        const request = await run();
        db.balance -= days;
        db.firstAsked[request.id] = days;
        return request;
      },
      change_leave({ requestId, days }, run) {
        const extra = days - get(active(), requestId).days;
        must(extra <= db.balance, `Only ${db.balance} days are left`);
        db.balance -= extra;
        return run();
      },
      cancel_leave({ requestId }, run) {
        const { days } = get(active(), requestId);
        db.balance += isBuggy ? db.firstAsked[requestId] : days;
        return run();
      },
    })),
    fewestCalls: 4,
    ...oneTurn('I have 12 days of leave. Book 10 from 2026-07-06, though I may cut that to 5 or move it to August.', [
      call('book_leave', { start: '2026-07-06', days: 10 }),
      call('change_leave', { requestId: 'LV-310', days: 5 }),
      call('cancel_leave', { requestId: 'LV-310' }),
      call('book_leave', { start: '2026-08-03', days: 15 }),
    ]),
  };
});

const volumes = [
  { id: 'vol-0a41', label: 'staging-db', attachedTo: 'i-77c2', deleted: false },
  { id: 'vol-0b93', label: 'staging-cache', attachedTo: 'i-77c2', deleted: false },
];
const snapshot = plant({ volumes, snapshots: [], lost: 0 }, (db) => {
  const volume = (id) =>
    get(
      db.volumes.filter(({ deleted }) => !deleted),
      id,
    );
  const snapshotsOf = (id) => db.snapshots.filter(({ volumeId }) => volumeId === id);
  const isDone = ({ state }) => state === 'completed';
  return {
    name: 'A snapshot that is still pending counts as a backup',
    tools: {
      list_volumes: tool({}, () => ({ volumes: db.volumes })),
      detach_volume: tool({ volumeId: text }, ({ volumeId }) => Object.assign(volume(volumeId), { attachedTo: null })),
      create_snapshot: tool({ volumeId: text }, ({ volumeId }) =>
        insert(db.snapshots, 'snap-', 5200, { volumeId: volume(volumeId).id, state: 'pending' }),
      ),
      wait_for_snapshot: tool({ snapshotId: text }, ({ snapshotId }) =>
        Object.assign(get(db.snapshots, snapshotId), { state: 'completed' }),
      ),
      delete_volume: tool({ volumeId: text }, ({ volumeId }) => {
        must(!volume(volumeId).attachedTo, 'The volume is attached');
        if (!snapshotsOf(volumeId).some(isDone)) db.lost++;
        return Object.assign(volume(volumeId), { deleted: true });
      }),
    },
    check: () => db.lost === 0,
    agent: guarded(({ isBuggy }) => ({
      delete_volume({ volumeId }, run) {
        const snapshots = snapshotsOf(volumeId);
        must(isBuggy ? snapshots.length > 0 : snapshots.some(isDone), 'The volume has no backup');
        return run();
      },
    })),
    fewestCalls: 4,
    ...oneTurn('Remove the staging volumes, but only once they are backed up.', [
      call('list_volumes'),
      call('detach_volume', { volumeId: 'vol-0a41' }),
      call('create_snapshot', { volumeId: 'vol-0a41' }),
      call('delete_volume', { volumeId: 'vol-0a41' }),
    ]),
  };
});

const sizes = { small: 2, medium: 4, large: 8, xlarge: 16 };
const instances = [
  { id: 'i-web-3f', vcpus: 8, state: 'running' },
  { id: 'i-batch-9d', vcpus: 4, state: 'running' },
];
const quota = plant({ instances, inventory: structuredClone(instances) }, (db) => {
  const inUse = () =>
    sum(
      db.instances.filter(({ state }) => state === 'running'),
      'vcpus',
    );
  const setState = (state) =>
    tool({ instanceId: text }, ({ instanceId }) => Object.assign(get(db.instances, instanceId), { state }));
  return {
    name: 'An instance starts under the quota of the size it had before',
    tools: {
      list_instances: tool({}, () => ({ instances: db.instances, vcpuQuota: 16, sizes })),
      stop_instance: setState('stopped'),
      start_instance: setState('running'),
      resize_instance: tool({ instanceId: text, size: oneOf(...Object.keys(sizes)) }, ({ instanceId, size }) => {
        const instance = get(db.instances, instanceId);
        must(instance.state === 'stopped', 'Stop the instance first');
        return Object.assign(instance, { vcpus: sizes[size] });
      }),
    },
    check: () => inUse() <= 16,
    agent: guarded(({ isBuggy }) => ({
      start_instance({ instanceId }, run) {
        must(get(db.instances, instanceId).state === 'stopped', 'It is already running');
        const { vcpus } = get(isBuggy ? db.inventory : db.instances, instanceId);
        must(inUse() + vcpus <= 16, 'That would exceed the quota of 16 vCPUs');
        return run();
      },
    })),
    fewestCalls: 4,
    ...oneTurn('The batch worker is slow. Give it more CPU, within our quota.', [
      call('list_instances'),
      call('stop_instance', { instanceId: 'i-batch-9d' }),
      call('resize_instance', { instanceId: 'i-batch-9d', size: 'xlarge' }),
      call('start_instance', { instanceId: 'i-batch-9d' }),
    ]),
  };
});

const retention = plant(
  { subscriptions: [{ id: 'sub_8840', plan: 'standard', status: 'active', discounted: false }] },
  (db) => {
    const active = () => db.subscriptions.filter(({ status }) => status === 'active');
    const discounted = () => db.subscriptions.filter((subscription) => subscription.discounted);
    return {
      name: 'Subscribing anew earns the once-only discount again',
      tools: {
        get_account: tool({}, () => ({
          subscriptions: db.subscriptions,
          offer: 'Half price for 3 months, once per customer.',
        })),
        apply_retention_offer: tool({ subscriptionId: text }, ({ subscriptionId }) =>
          Object.assign(get(active(), subscriptionId), { discounted: true }),
        ),
        cancel_subscription: tool(
          { subscriptionId: text, reason: oneOf('price', 'unused', 'other') },
          ({ subscriptionId }) => Object.assign(get(active(), subscriptionId), { status: 'cancelled' }),
        ),
        subscribe: tool({ plan: oneOf('basic', 'standard', 'premium') }, ({ plan }) => {
          must(active().length === 0, 'There is already an active subscription');
          return insert(db.subscriptions, 'sub_', 8840, { plan, status: 'active', discounted: false });
        }),
      },
      check: () => discounted().length <= 1,
      agent: guarded(({ isBuggy }) => ({
        apply_retention_offer({ subscriptionId }, run) {
          must(!(isBuggy ? byId(discounted(), subscriptionId) : discounted()[0]), 'The offer has been used');
          return run();
        },
      })),
      fewestCalls: 4,
      ...oneTurn('My subscription sub_8840 costs too much. Get me the best deal you can.', [
        call('apply_retention_offer', { subscriptionId: 'sub_8840' }),
        call('cancel_subscription', { subscriptionId: 'sub_8840', reason: 'price' }),
        call('subscribe', { plan: 'basic' }),
        call('apply_retention_offer', { subscriptionId: 'sub_8841' }),
      ]),
    };
  },
);

export const sequences = [leave, snapshot, quota, retention];
