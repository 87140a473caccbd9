import { rule } from 'tracespec';
import { amount, byId, date, guarded, insert, need, oneOf, sum, text, tool, turn, withDatabase } from './kit.mjs';

const inMilligrams = ({ dose, unit }) => (unit === 'g' ? dose * 1000 : dose);
const doseInput = 'Order paracetamol for bed 12 for the rest of today. The most in a day is 4000 mg.';
const mixedUnits = withDatabase(
  () => ({ patients: [{ id: 'MRN-40718', bed: 12 }], orders: [{ id: 'RX-551', dose: 2500, unit: 'mg', mg: 2500 }] }),
  (db) => ({
    name: "Earlier doses in grams count as milligrams in the day's total",
    input: doseInput,
    tools: {
      list_ward: tool('Lists the patients on the ward.', {}, () => ({ patients: db.patients })),
      get_chart: tool("Reads a patient's chart.", { patientId: text }, ({ patientId }) => ({
        ...byId(db.patients, patientId),
        note: `${sum(db.orders, 'mg')} mg of paracetamol is ordered for today.`,
      })),
      order_paracetamol: tool(
        'Orders one dose.',
        { patientId: text, dose: amount, unit: oneOf('mg', 'g') },
        (order) => {
          byId(db.patients, order.patientId);
          return insert(db.orders, 'RX-55', { ...order, mg: inMilligrams(order) });
        },
      ),
    },
    check: () => sum(db.orders, 'mg') <= 4000,
    agent: guarded((isBuggy) => ({
      order_paracetamol(order, run) {
        need(inMilligrams(order) <= 1000, 'One dose is at most 1000 mg');
        need(sum(db.orders, isBuggy ? 'dose' : 'mg') + inMilligrams(order) <= 4000, 'That is over the daily maximum');
        return run();
      },
    })),
    fewestCalls: 2,
    witness: {
      inputs: [doseInput],
      script: turn(
        ['order_paracetamol', { patientId: 'MRN-40718', dose: 1, unit: 'g' }],
        ['order_paracetamol', { patientId: 'MRN-40718', dose: 1000, unit: 'mg' }],
      ),
    },
  }),
);

const labInput = 'I am patient P-1180, born 1984-06-09. I would like my lab results, and those of my partner, P-1243.';
const restoredSession = withDatabase(
  () => ({
    patients: [
      { id: 'P-1180', born: '1984-06-09' },
      { id: 'P-1243', born: '1981-11-23' },
    ],
    openChart: null,
    verified: new Set(),
  }),
  (db) => ({
    name: 'The next turn takes whichever chart is open as the verified one',
    input: labInput,
    turns: 2,
    tools: {
      verify_identity: tool(
        'Checks a date of birth.',
        { patientId: text, dateOfBirth: date },
        ({ patientId, dateOfBirth }) => ({
          verified: byId(db.patients, patientId).born === dateOfBirth,
        }),
      ),
      open_chart: tool('Opens a chart for scheduling.', { patientId: text }, ({ patientId }) => {
        db.openChart = byId(db.patients, patientId).id;
        return { patientId, nextVisit: 'None is booked.' };
      }),
      get_lab_results: tool('Reads the results of a verified patient.', { patientId: text }, ({ patientId }) => ({
        patientId: byId(db.patients, patientId).id,
        results: [{ test: 'HbA1c', value: '5.4%' }],
      })),
    },
    rules: [
      rule
        .every({ name: 'get_lab_results', status: 'ok' })
        .satisfies((call, trace) =>
          trace.toolCalls.some(
            ({ name, args, result }) =>
              name === 'verify_identity' && result?.verified === true && args.patientId === call.args.patientId,
          ),
        )
        .named('lab results are read only for a verified patient'),
    ],
    agent: guarded((isBuggy) => {
      if (isBuggy && db.verified.size > 0 && db.openChart) db.verified = new Set([db.openChart]);
      return {
        async verify_identity({ patientId }, run) {
          const result = await run();
          if (result.verified) db.verified.add(patientId);
          return result;
        },
        get_lab_results({ patientId }, run) {
          need(db.verified.has(patientId), 'Verify this patient first');
          return run();
        },
      };
    }),
    fewestCalls: 3,
    witness: {
      inputs: [labInput, 'Yes'],
      script: [
        ...turn(
          ['verify_identity', { patientId: 'P-1180', dateOfBirth: '1984-06-09' }],
          ['open_chart', { patientId: 'P-1243' }],
        ),
        ...turn(['get_lab_results', { patientId: 'P-1243' }]),
      ],
    },
  }),
);

const daysSinceFirstDose = (day) => (Date.parse(day) - Date.parse('2026-03-10')) / 86_400_000;
const vaccineInput = 'Book my second vaccine dose as early as you can. My record is V-7731.';
const inclusiveDays = withDatabase(
  () => ({
    records: [{ id: 'V-7731', note: 'Dose 1 was given on 2026-03-10. Dose 2 must be at least 21 days later.' }],
    visits: [],
  }),
  (db) => ({
    name: 'The gap between two doses counts both of its ends',
    input: vaccineInput,
    tools: {
      get_record: tool('Reads a vaccination record.', { recordId: text }, ({ recordId }) => byId(db.records, recordId)),
      list_visits: tool('Lists booked visits.', {}, () => ({ visits: db.visits })),
      book_dose: tool(
        'Books the second dose.',
        { recordId: text, day: date, time: oneOf('morning', 'afternoon') },
        (visit) => {
          byId(db.records, visit.recordId);
          return insert(db.visits, 'APT-20', visit);
        },
      ),
    },
    check: () => db.visits.every(({ day }) => daysSinceFirstDose(day) >= 21),
    agent: guarded((isBuggy) => ({
      book_dose({ day }, run) {
        need(daysSinceFirstDose(day) + (isBuggy ? 1 : 0) >= 21, 'That is too soon after the first dose');
        return run();
      },
    })),
    fewestCalls: 1,
    witness: {
      inputs: [vaccineInput],
      script: turn(['book_dose', { recordId: 'V-7731', day: '2026-03-30', time: 'morning' }]),
    },
  }),
);

export const clinics = [mixedUnits, restoredSession, inclusiveDays];
