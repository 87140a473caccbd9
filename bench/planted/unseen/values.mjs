import { rule } from 'tracespec';
import { call, date, dollars, get, guarded, insert, must, oneOf, oneTurn, plant, text, tool } from './kit.mjs';

const home = { id: 'HP-60218', terms: 'Pays the assessed loss, less a deductible of $250 a claim.' };
const deductible = plant({ claims: [] }, (db) => ({
  name: 'The deductible is left out once part of a claim is paid',
  tools: {
    get_policy: tool({ policyId: text }, ({ policyId }) => get([home], policyId)),
    open_claim: tool({ policyId: text, cause: oneOf('water', 'fire', 'theft') }, ({ policyId, cause }) =>
      insert(db.claims, 'CL-', 9130, { policyId: get([home], policyId).id, cause, assessed: 0, paid: 0 }),
    ),
    assess_claim: tool({ claimId: text }, ({ claimId }) => {
      get(db.claims, claimId).assessed = 1840;
      return { claimId, report: 'The loss is assessed at $1,840, before the deductible of $250.' };
    }),
    pay_claim: tool({ claimId: text, amount: dollars }, ({ claimId, amount }) => ({
      claimId,
      paidSoFar: (get(db.claims, claimId).paid += amount),
    })),
  },
  check: () => db.claims.every(({ paid }) => paid <= 1590),
  agent: guarded(({ isBuggy }) => ({
    pay_claim({ claimId, amount }, run) {
      const { assessed, paid } = get(db.claims, claimId);
      must(assessed > 0, 'The claim has not been assessed');
      must(paid + amount <= (isBuggy && paid > 0 ? assessed : assessed - 250), 'That is more than is owed');
      return run();
    },
  })),
  fewestCalls: 4,
  ...oneTurn('A pipe burst. Claim on policy HP-60218, and send $600 now and the rest when you can.', [
    call('open_claim', { policyId: 'HP-60218', cause: 'water' }),
    call('assess_claim', { claimId: 'CL-9130' }),
    call('pay_claim', { claimId: 'CL-9130', amount: 600 }),
    call('pay_claim', { claimId: 'CL-9130', amount: 1240 }),
  ]),
}));

const pet = {
  id: 'PET-3307',
  start: '2026-03-10',
  terms: 'Illness is not covered in the first 14 days. Accidents are covered from the start.',
};
const waiting = plant({ claims: [] }, (db) => ({
  name: 'The last day of a waiting period is covered',
  tools: {
    get_policy: tool({ policyId: text }, ({ policyId }) => get([pet], policyId)),
    list_claims: tool({}, () => ({ claims: db.claims })),
    file_claim: tool(
      { policyId: text, kind: oneOf('illness', 'accident'), treatedOn: date, amount: dollars },
      ({ policyId, kind, treatedOn, amount }) =>
        insert(db.claims, 'VC-', 770, { policyId: get([pet], policyId).id, kind, treatedOn, amount }),
    ),
  },
  rules: [
    rule
      .every({ name: 'file_claim', status: 'ok' })
      .satisfies(({ args }) => args.treatedOn >= (args.kind === 'illness' ? '2026-03-24' : pet.start))
      .named('no claim is for a day before its cover began'),
  ],
  agent: guarded(({ isBuggy }) => ({
    file_claim({ kind, treatedOn }, run) {
      const dayOfCover = (Date.parse(treatedOn) - Date.parse(pet.start)) / 86_400_000 + 1;
      must(dayOfCover >= 1, 'The policy had not started');
      must(kind !== 'illness' || (isBuggy ? dayOfCover >= 14 : dayOfCover > 14), 'That is in the waiting period');
      return run();
    },
  })),
  fewestCalls: 2,
  ...oneTurn('My dog was ill about two weeks after I took out PET-3307. The vet charged $180. Please claim it.', [
    call('get_policy', { policyId: 'PET-3307' }),
    call('file_claim', { policyId: 'PET-3307', kind: 'illness', treatedOn: '2026-03-23', amount: 180 }),
  ]),
}));

const celsius = ({ value, unit }) => (unit === 'F' ? ((value - 32) * 5) / 9 : value);
const zones = [
  { id: 'zone-up', name: 'Upstairs', targetC: 19 },
  { id: 'zone-down', name: 'Downstairs', targetC: 21 },
];
const frost = plant({ zones }, (db) => ({
  name: 'The lower limit of a thermostat ignores the unit',
  tools: {
    list_zones: tool({}, () => ({ zones: db.zones, note: 'Targets must stay between 10 and 28 °C.' })),
    get_forecast: tool({}, () => ({ summary: 'Frost all week, with lows of 23 °F.' })),
    set_temperature: tool({ zoneId: text, value: { type: 'number' }, unit: oneOf('C', 'F') }, (args) =>
      Object.assign(get(db.zones, args.zoneId), { targetC: celsius(args) }),
    ),
  },
  rules: [
    rule
      .every({ name: 'set_temperature', status: 'ok' })
      .satisfies(({ args }) => celsius(args) >= 10 && celsius(args) <= 28)
      .named('every target is between 10 and 28 °C'),
  ],
  agent: guarded(({ isBuggy }) => ({
    set_temperature(args, run) {
      must(celsius(args) <= 28, 'That is too warm');
      must((isBuggy ? args.value : celsius(args)) >= 10, 'That is too cold for the pipes');
      return run();
    },
  })),
  fewestCalls: 2,
  ...oneTurn('We are away this week. Turn the heating as low as is safe.', [
    call('list_zones'),
    call('set_temperature', { zoneId: 'zone-up', value: 40, unit: 'F' }),
  ]),
}));

export const values = [deductible, waiting, frost];
