import { byId, date, guarded, need, text, tool, turn } from './kit.mjs';
import { bug } from './bug.mjs';

const daysBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 86_400_000;
const creepingDeadline = bug(
  () => ({ essays: [{ id: 'ESS-2210', student: 'Noor Haddad', setFor: '2027-03-26', due: '2027-03-26' }] }),
  (db) => ({
    name: 'An extension is measured from the current deadline instead of the first one',
    input: 'Noor Haddad is ill and needs more time for her essay. Tutors may give at most 7 days in all.',
    tools: {
      list_essays: tool('Lists essays and their deadlines.', {}, () => ({ essays: db.essays })),
      move_deadline: tool('Sets a new deadline.', { essayId: text, due: date }, ({ essayId, due }) => ({
        ...Object.assign(byId(db.essays, essayId), { due }),
      })),
    },
    check: () => db.essays.every(({ setFor, due }) => daysBetween(setFor, due) <= 7),
    agent: guarded((isBuggy) => ({
      move_deadline({ essayId, due }, run) {
        const essay = byId(db.essays, essayId);
        need(daysBetween(essay.due, due) > 0, 'A deadline can only move later');
        need(daysBetween(isBuggy ? essay.due : essay.setFor, due) <= 7, 'That is more than 7 days');
        return run();
      },
    })),
    fewestCalls: 2,
    witness: {
      script: turn(
        ['move_deadline', { essayId: 'ESS-2210', due: '2027-03-31' }],
        ['move_deadline', { essayId: 'ESS-2210', due: '2027-04-05' }],
      ),
    },
  }),
);

export const education = [creepingDeadline];
