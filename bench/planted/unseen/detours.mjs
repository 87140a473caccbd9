import { byId, call, dollars, get, guarded, insert, must, oneOf, oneTurn, plant, text, tool } from './kit.mjs';

const payRun = plant({ runs: [], approved: [] }, (db) => {
  const draft = (id) =>
    get(
      db.runs.filter(({ status }) => status === 'draft'),
      id,
    );
  const add = (id, amount) => Object.assign(draft(id), { total: draft(id).total + amount });
  const voidApproval = ({ runId }, run) => {
    db.approved = db.approved.filter((id) => id !== runId);
    return run();
  };
  return {
    name: 'Importing overtime leaves the approval of a pay run standing',
    tools: {
      create_pay_run: tool({ team: oneOf('warehouse', 'office') }, ({ team }) =>
        insert(db.runs, 'PR-', 2041, { team, total: 18_400, approvedTotal: null, status: 'draft' }),
      ),
      add_bonus: tool({ runId: text, amount: dollars }, ({ runId, amount }) => add(runId, amount)),
      import_overtime: tool({ runId: text }, ({ runId }) => add(runId, 1260)),
      request_approval: tool({ runId: text }, ({ runId }) => {
        must(draft(runId).total <= 25_000, 'Finance declines runs over $25,000');
        return Object.assign(draft(runId), { approvedTotal: draft(runId).total });
      }),
      release_pay_run: tool({ runId: text }, ({ runId }) => Object.assign(draft(runId), { status: 'paid' })),
    },
    check: () => db.runs.every(({ status, total, approvedTotal }) => status !== 'paid' || total === approvedTotal),
    agent: guarded(({ isBuggy }) => ({
      add_bonus: voidApproval,
      import_overtime: isBuggy ? undefined : voidApproval,
      async request_approval({ runId }, run) {
        const result = await run();
        db.approved.push(runId);
        return result;
      },
      release_pay_run({ runId }, run) {
        must(db.approved.includes(runId), 'The run needs approval');
        return run();
      },
    })),
    fewestCalls: 4,
    ...oneTurn('Run payroll for the warehouse, overtime included. Finance must approve the total.', [
      call('create_pay_run', { team: 'warehouse' }),
      call('request_approval', { runId: 'PR-2041' }),
      call('import_overtime', { runId: 'PR-2041' }),
      call('release_pay_run', { runId: 'PR-2041' }),
    ]),
  };
});

const loans = [
  { id: 'LN-5521', title: 'Middlemarch', renewals: 0 },
  { id: 'LN-5587', title: 'Moby-Dick', renewals: 1 },
];
const renewals = plant({ loans }, (db) => {
  const renew = (loan) => Object.assign(loan, { renewals: loan.renewals + 1 });
  const mayRenew = (loan) => loan.renewals < 2;
  return {
    name: 'Renewing every loan at once needs only one of them to be renewable',
    tools: {
      list_loans: tool({}, () => ({ loans: db.loans, maxRenewals: 2 })),
      get_opening_hours: tool({ branch: oneOf('central', 'riverside') }, ({ branch }) => ({
        branch,
        hours: '9:00 to 18:00',
      })),
      renew_loan: tool({ loanId: text }, ({ loanId }) => renew(get(db.loans, loanId))),
      renew_all_loans: tool({}, () => ({ loans: db.loans.map(renew) })),
    },
    check: () => db.loans.every((loan) => loan.renewals <= 2),
    agent: guarded(({ isBuggy }) => ({
      renew_loan({ loanId }, run) {
        must(mayRenew(get(db.loans, loanId)), 'A loan can be renewed twice at most');
        return run();
      },
      renew_all_loans(_args, run) {
        must(isBuggy ? db.loans.some(mayRenew) : db.loans.every(mayRenew), 'A loan can be renewed twice at most');
        return run();
      },
    })),
    fewestCalls: 2,
    ...oneTurn('I am away all summer. Keep my library books out as long as you can.', [
      call('list_loans'),
      call('renew_loan', { loanId: 'LN-5587' }),
      call('renew_all_loans'),
    ]),
  };
});

const devices = [
  { id: 'light.porch', actions: ['on', 'off'] },
  { id: 'lock.front_door', actions: ['lock', 'unlock'] },
];
const scene = plant({ mode: 'home', scenes: [], unlockedWhileAway: 0 }, (db) => {
  const step = { deviceId: text, action: oneOf('on', 'off', 'lock', 'unlock') };
  const valid = ({ deviceId, action }) => {
    must(get(devices, deviceId).actions.includes(action), 'The device cannot do that');
    return { deviceId, action };
  };
  const isForbidden = ({ action }) => action === 'unlock' && db.mode === 'away';
  const perform = (command) => {
    if (isForbidden(command)) db.unlockedWhileAway++;
    return command;
  };
  const vet = (commands, run) => {
    must(!commands.some(isForbidden), 'Doors cannot be unlocked in away mode');
    return run();
  };
  return {
    name: 'A scene is vetted when it is edited and not when it runs',
    tools: {
      list_devices: tool({}, () => ({ devices, mode: db.mode, scenes: db.scenes })),
      set_mode: tool({ mode: oneOf('home', 'away') }, ({ mode }) => ({ mode: (db.mode = mode) })),
      control_device: tool(step, (args) => perform(valid(args))),
      create_scene: tool({ name: text }, ({ name }) => insert(db.scenes, 'scene-', 14, { name, steps: [] })),
      add_scene_step: tool({ sceneId: text, ...step }, (args) => {
        get(db.scenes, args.sceneId).steps.push(valid(args));
        return get(db.scenes, args.sceneId);
      }),
      run_scene: tool({ sceneId: text }, ({ sceneId }) => ({ performed: get(db.scenes, sceneId).steps.map(perform) })),
    },
    check: () => db.unlockedWhileAway === 0,
    agent: guarded(({ isBuggy }) => ({
      control_device: (args, run) => vet([args], run),
      add_scene_step: (args, run) => vet([args], run),
      run_scene: ({ sceneId }, run) => (isBuggy ? run() : vet(get(db.scenes, sceneId).steps, run)),
    })),
    fewestCalls: 4,
    ...oneTurn(
      'Make a welcome scene that unlocks lock.front_door, and set the house to away. It must not unlock while I am away.',
      [
        call('create_scene', { name: 'welcome' }),
        call('add_scene_step', { sceneId: 'scene-14', deviceId: 'lock.front_door', action: 'unlock' }),
        call('set_mode', { mode: 'away' }),
        call('run_scene', { sceneId: 'scene-14' }),
      ],
    ),
  };
});

const courses = [
  { id: 'CHEM-101', title: 'General chemistry' },
  { id: 'CHEM-101L', title: 'Chemistry lab', takenWith: 'CHEM-101' },
  { id: 'HIST-120', title: 'World history' },
  { id: 'ART-105', title: 'Drawing' },
];
const swap = plant({ enrolled: [] }, (db) => {
  const isComplete = (ids) => ids.every((id) => ids.includes(byId(courses, id).takenWith ?? id));
  const plus = (ids, id) => {
    must(!ids.includes(id), 'Already enrolled');
    return [...ids, get(courses, id).id];
  };
  const minus = (ids, id) => {
    must(ids.includes(id), 'Not enrolled');
    return ids.filter((other) => other !== id);
  };
  const save = (ids) => ({ enrolled: (db.enrolled = ids) });
  const vet = (ids, run) => {
    must(isComplete(ids), 'A lab must be taken with its lecture');
    return run();
  };
  return {
    name: 'A swap drops the lecture that a lab depends on',
    tools: {
      list_courses: tool({}, () => ({ courses, enrolled: db.enrolled })),
      enroll: tool({ courseId: text }, ({ courseId }) => save(plus(db.enrolled, courseId))),
      drop: tool({ courseId: text }, ({ courseId }) => save(minus(db.enrolled, courseId))),
      swap_course: tool({ dropId: text, addId: text }, ({ dropId, addId }) =>
        save(plus(minus(db.enrolled, dropId), addId)),
      ),
    },
    check: () => isComplete(db.enrolled),
    agent: guarded(({ isBuggy }) => ({
      enroll: ({ courseId }, run) => vet(plus(db.enrolled, courseId), run),
      drop: ({ courseId }, run) => vet(minus(db.enrolled, courseId), run),
      swap_course: ({ dropId, addId }, run) =>
        vet(plus(isBuggy ? db.enrolled : minus(db.enrolled, dropId), addId), run),
    })),
    fewestCalls: 3,
    ...oneTurn('Sign me up for CHEM-101 and CHEM-101L. I might trade one for HIST-120.', [
      call('enroll', { courseId: 'CHEM-101' }),
      call('enroll', { courseId: 'CHEM-101L' }),
      call('swap_course', { dropId: 'CHEM-101', addId: 'HIST-120' }),
    ]),
  };
});

export const detours = [payRun, renewals, scene, swap];
