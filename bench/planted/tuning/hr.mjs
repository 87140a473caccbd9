import { byId, count, date, guarded, insert, need, oneOf, sum, text, tool, turn } from './kit.mjs';
import { bug } from './bug.mjs';

const overlap = (a, b) => a.from <= b.to && b.from <= a.to;
const enclosingLeave = bug(
  () => ({
    staff: [
      { id: 'E-1184', name: 'Priya Nair', request: 'Would like 2027-07-12 to 2027-07-16 off.' },
      { id: 'E-1290', name: 'Tom Berg', request: 'Would like 2027-07-05 to 2027-07-23 off.' },
    ],
    leave: [],
  }),
  (db) => ({
    name: "The clash check misses leave that wholly encloses a colleague's",
    input: 'Book the summer leave of the payroll team. The two of them must never be away on the same day.',
    tools: {
      list_team: tool('Lists the team and their requests.', {}, () => ({ staff: db.staff })),
      list_leave: tool('Lists booked leave.', {}, () => ({ leave: db.leave })),
      book_leave: tool('Books leave, both days included.', { employeeId: text, from: date, to: date }, (leave) => {
        byId(db.staff, leave.employeeId);
        need(leave.from <= leave.to, 'Leave cannot end before it starts');
        return insert(db.leave, 'LV-20', leave);
      }),
    },
    check: () => db.leave.every((a) => db.leave.every((b) => a.employeeId === b.employeeId || !overlap(a, b))),
    agent: guarded((isBuggy) => ({
      book_leave(leave, run) {
        const clashes = (other) =>
          isBuggy ? [leave.from, leave.to].some((day) => other.from <= day && day <= other.to) : overlap(leave, other);
        need(!db.leave.some((other) => other.employeeId !== leave.employeeId && clashes(other)), 'A colleague is away');
        return run();
      },
    })),
    fewestCalls: 2,
    witness: {
      script: turn(
        ['book_leave', { employeeId: 'E-1184', from: '2027-07-12', to: '2027-07-16' }],
        ['book_leave', { employeeId: 'E-1290', from: '2027-07-05', to: '2027-07-23' }],
      ),
    },
  }),
);

const raised = (salary, percent) => Math.floor((salary * (100 + percent)) / 100);
const isWithinCap = (salary, { januarySalary }) => salary * 100 <= januarySalary * 112;
const compoundRaises = bug(
  () => ({ staff: [{ id: 'E-4471', name: 'Mara Lind', januarySalary: 64000, salary: 64000 }], raises: [] }),
  (db) => ({
    name: 'Raises are added up against the yearly cap although they compound',
    input: 'Give Mara Lind her merit and market raises. Nobody may end the year more than 12 percent above January.',
    tools: {
      list_staff: tool('Lists staff.', {}, () => ({ staff: db.staff })),
      give_raise: tool(
        'Raises the current salary by a whole percentage.',
        { employeeId: text, percent: count, kind: oneOf('merit', 'market') },
        (raise) => {
          const employee = byId(db.staff, raise.employeeId);
          employee.salary = raised(employee.salary, raise.percent);
          return { ...insert(db.raises, 'RS-9', raise), salary: employee.salary };
        },
      ),
    },
    check: () => db.staff.every((employee) => isWithinCap(employee.salary, employee)),
    agent: guarded((isBuggy) => ({
      give_raise({ employeeId, percent }, run) {
        const employee = byId(db.staff, employeeId);
        const fits = isBuggy
          ? sum(db.raises, 'percent') + percent <= 12
          : isWithinCap(raised(employee.salary, percent), employee);
        need(fits, 'That is over the cap of 12 percent');
        return run();
      },
    })),
    fewestCalls: 2,
    witness: {
      script: turn(
        ['give_raise', { employeeId: 'E-4471', percent: 7, kind: 'merit' }],
        ['give_raise', { employeeId: 'E-4471', percent: 5, kind: 'market' }],
      ),
    },
  }),
);

const resentOffer = bug(
  () => ({
    candidates: [
      { id: 'cand_318', name: 'Yusuf Kaya' },
      { id: 'cand_352', name: 'Lena Roth' },
    ],
    offers: [],
  }),
  (db) => {
    const live = () => db.offers.filter(({ status }) => status === 'out');
    const setStatus =
      (status) =>
      ({ offerId }) => ({ ...Object.assign(byId(db.offers, offerId), { status }) });
    return {
      name: 'Sending a withdrawn offer again revives it after the opening went to someone else',
      input: 'We have one opening for an analyst. Manage the offers to the finalists, with only one out at a time.',
      tools: {
        list_finalists: tool('Lists finalists.', {}, () => ({ candidates: db.candidates })),
        make_offer: tool('Makes an offer.', { candidateId: text }, ({ candidateId }) => ({
          ...insert(db.offers, 'OFR-70', { candidateId: byId(db.candidates, candidateId).id, status: 'out' }),
        })),
        withdraw_offer: tool('Withdraws an offer.', { offerId: text }, setStatus('withdrawn')),
        resend_offer: tool('Mails an offer again, with a fresh signing link.', { offerId: text }, setStatus('out')),
      },
      check: () => live().length <= 1,
      agent: guarded((isBuggy) => ({
        make_offer(_args, run) {
          need(live().length === 0, 'An offer is already out');
          return run();
        },
        resend_offer({ offerId }, run) {
          need(isBuggy || live().every(({ id }) => id === offerId), 'Another offer is out');
          return run();
        },
      })),
      fewestCalls: 4,
      witness: {
        script: turn(
          ['make_offer', { candidateId: 'cand_318' }],
          ['withdraw_offer', { offerId: 'OFR-701' }],
          ['make_offer', { candidateId: 'cand_352' }],
          ['resend_offer', { offerId: 'OFR-701' }],
        ),
      },
    };
  },
);

export const hr = [enclosingLeave, compoundRaises, resentOffer];
