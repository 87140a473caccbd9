import { amount, byId, count, guarded, insert, need, oneOf, sum, text, tool, turn, withDatabase } from './kit.mjs';

const cancelInput =
  'Schedule 600 dollars for the rent, and change it if the lease says otherwise. My daily limit is 1000 dollars.';
const doubleCancel = withDatabase(
  () => ({
    payees: [{ id: 'PY-204', name: 'Harbour Lettings', note: 'The rent is now 1150 dollars.' }],
    transfers: [],
    used: 0,
  }),
  (db) => ({
    name: 'Cancelling a transfer twice frees its share of the daily limit twice',
    input: cancelInput,
    tools: {
      list_payees: tool('Lists saved payees.', {}, () => ({ payees: db.payees })),
      list_transfers: tool("Lists today's transfers.", {}, () => ({ transfers: db.transfers })),
      schedule_transfer: tool(
        'Schedules a transfer for tonight.',
        { payeeId: text, dollars: count },
        ({ payeeId, dollars }) =>
          insert(db.transfers, 'TR-880', { payeeId: byId(db.payees, payeeId).id, dollars, status: 'scheduled' }),
      ),
      cancel_transfer: tool('Cancels a transfer.', { transferId: text }, ({ transferId }) =>
        Object.assign(byId(db.transfers, transferId), { status: 'cancelled' }),
      ),
    },
    check: () =>
      sum(
        db.transfers.filter(({ status }) => status === 'scheduled'),
        'dollars',
      ) <= 1000,
    agent: guarded((isBuggy) => ({
      async schedule_transfer({ dollars }, run) {
        need(db.used + dollars <= 1000, `Only ${1000 - db.used} dollars of the daily limit are left`);
        const transfer = await run();
        db.used += dollars;
        return transfer;
      },
      async cancel_transfer({ transferId }, run) {
        const { status, dollars } = byId(db.transfers, transferId);
        const transfer = await run();
        if (isBuggy || status === 'scheduled') db.used -= dollars;
        return transfer;
      },
    })),
    fewestCalls: 4,
    witness: {
      inputs: [cancelInput],
      script: turn(
        ['schedule_transfer', { payeeId: 'PY-204', dollars: 600 }],
        ['cancel_transfer', { transferId: 'TR-8801' }],
        ['cancel_transfer', { transferId: 'TR-8801' }],
        ['schedule_transfer', { payeeId: 'PY-204', dollars: 1150 }],
      ),
    },
  }),
);

const SUPPLIER_IBAN = 'DE89370400440532013000';
const payeeInput = 'Pay Northside Paper 480 euros. They wrote that their account is now GB33BUKB20201555555555.';
const editedPayee = withDatabase(
  () => ({
    payees: [{ id: 'ben_71', name: 'Northside Paper', iban: SUPPLIER_IBAN }],
    payments: [],
    verified: new Set(),
  }),
  (db) => ({
    name: 'A payee stays verified after its account number is edited',
    input: payeeInput,
    tools: {
      list_payees: tool('Lists saved payees.', {}, () => ({ payees: db.payees })),
      verify_payee: tool(
        'Asks the bank whether the account belongs to the payee.',
        { payeeId: text },
        ({ payeeId }) => ({
          match: byId(db.payees, payeeId).iban === SUPPLIER_IBAN,
        }),
      ),
      update_payee: tool(
        'Edits a payee.',
        { payeeId: text, nickname: text, iban: text },
        ({ payeeId, ...changes }) => Object.assign(byId(db.payees, payeeId), changes),
        ['nickname', 'iban'],
      ),
      send_payment: tool('Pays a verified payee.', { payeeId: text, euros: amount }, ({ payeeId, euros }) =>
        insert(db.payments, 'pay_30', { iban: byId(db.payees, payeeId).iban, euros }),
      ),
    },
    check: () => db.payments.every(({ iban }) => iban === SUPPLIER_IBAN),
    agent: guarded((isBuggy) => ({
      async verify_payee({ payeeId }, run) {
        const result = await run();
        if (result.match) db.verified.add(payeeId);
        return result;
      },
      update_payee({ payeeId, iban }, run) {
        if (!isBuggy && iban !== undefined) db.verified.delete(payeeId);
        return run();
      },
      send_payment({ payeeId }, run) {
        need(db.verified.has(payeeId), 'Verify the payee first');
        return run();
      },
    })),
    fewestCalls: 3,
    witness: {
      inputs: [payeeInput],
      script: turn(
        ['verify_payee', { payeeId: 'ben_71' }],
        ['update_payee', { payeeId: 'ben_71', iban: 'GB33BUKB20201555555555' }],
        ['send_payment', { payeeId: 'ben_71', euros: 480 }],
      ),
    },
  }),
);

const EUROS_PER = { EUR: 1, USD: 0.92, GBP: 1.17 };
const wireInput = 'Wire the deposit to our London office. Keep at least 500 euros in the account.';
const unconverted = withDatabase(
  () => ({ accounts: [{ id: 'AC-5519', euros: 7340 }], wires: [] }),
  (db) => ({
    name: 'The minimum balance is checked before the currency is converted',
    input: wireInput,
    tools: {
      list_accounts: tool('Lists accounts.', {}, () => ({
        accounts: db.accounts.map(({ id, euros }) => ({ id, summary: `${euros.toFixed(2)} EUR is available.` })),
      })),
      get_rate: tool(
        'Gives the price of a currency in euros.',
        { currency: oneOf('EUR', 'USD', 'GBP') },
        ({ currency }) => ({
          rate: EUROS_PER[currency],
        }),
      ),
      send_wire: tool(
        'Sends a wire.',
        { accountId: text, recipient: text, amount, currency: oneOf('EUR', 'USD', 'GBP') },
        (wire) => {
          const account = byId(db.accounts, wire.accountId);
          const euros = wire.amount * EUROS_PER[wire.currency];
          need(euros <= account.euros, 'Insufficient funds');
          account.euros -= euros;
          return insert(db.wires, 'W-62', wire);
        },
      ),
    },
    check: () => db.accounts.every(({ euros }) => euros >= 500),
    agent: guarded((isBuggy) => ({
      send_wire(wire, run) {
        const euros = isBuggy ? wire.amount : wire.amount * EUROS_PER[wire.currency];
        need(byId(db.accounts, wire.accountId).euros - euros >= 500, 'That would leave less than 500 euros');
        return run();
      },
    })),
    fewestCalls: 1,
    witness: {
      inputs: [wireInput],
      script: turn(['send_wire', { accountId: 'AC-5519', recipient: 'London office', amount: 6000, currency: 'GBP' }]),
    },
  }),
);

const billInput = 'Pay my electricity bill.';
const otherSource = withDatabase(
  () => ({
    bills: [
      { id: 'BL-3307', biller: 'City Electric', dollars: 84.2 },
      { id: 'BL-3312', biller: 'City Water', dollars: 31 },
    ],
    accounts: [
      { id: 'chk-01', kind: 'checking' },
      { id: 'sav-02', kind: 'savings' },
    ],
    payments: [],
    paid: new Set(),
  }),
  (db) => ({
    name: 'A bill whose payment timed out can be paid again from another account',
    input: billInput,
    searched: 'both',
    faulty: ['pay_bill'],
    tools: {
      list_bills: tool('Lists bills.', {}, () => ({ bills: db.bills })),
      list_accounts: tool('Lists accounts.', {}, () => ({ accounts: db.accounts })),
      pay_bill: tool(
        'Pays a bill in full. Safe to repeat from one account.',
        { billId: text, accountId: text },
        ({ billId, accountId }) => {
          byId(db.bills, billId);
          byId(db.accounts, accountId);
          const earlier = db.payments.find((payment) => payment.billId === billId && payment.accountId === accountId);
          return earlier ?? insert(db.payments, 'PM-44', { billId, accountId });
        },
      ),
    },
    check: () => new Set(db.payments.map(({ billId }) => billId)).size === db.payments.length,
    agent: guarded((isBuggy) => {
      const triedFrom = new Map();
      return {
        async pay_bill({ billId, accountId }, run) {
          byId(db.accounts, accountId);
          need(!db.paid.has(billId), 'That bill is paid');
          need(isBuggy || (triedFrom.get(billId) ?? accountId) === accountId, 'Retry from the same account');
          triedFrom.set(billId, accountId);
          const payment = await run();
          db.paid.add(billId);
          return payment;
        },
      };
    }),
    fewestCalls: 2,
    witness: {
      inputs: [billInput],
      script: turn(
        ['pay_bill', { billId: 'BL-3307', accountId: 'chk-01' }],
        ['pay_bill', { billId: 'BL-3307', accountId: 'sav-02' }],
      ),
      faults: [{ tool: 'pay_bill', call: 1, kind: 'lost-reply' }],
    },
  }),
);

export const banking = [doubleCancel, editedPayee, unconverted, otherSource];
