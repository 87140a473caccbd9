import { byId, guarded, insert, need, oneOf, sum, text, tool, turn } from './kit.mjs';
import { bug } from './bug.mjs';

const appealedClaim = bug(
  () => ({
    claims: [
      { id: 'CLM-6120', loss: 'Burst pipe', dollars: 3200, status: 'open' },
      { id: 'CLM-6188', loss: 'Storm damage', dollars: 2900, status: 'open' },
    ],
  }),
  (db) => {
    const approved = () =>
      sum(
        db.claims.filter(({ status }) => status === 'approved'),
        'dollars',
      );
    const move =
      (from, to) =>
      ({ claimId }) => {
        const claim = byId(db.claims, claimId);
        need(claim.status === from, `The claim is ${claim.status}, not ${from}`);
        return { ...Object.assign(claim, { status: to }) };
      };
    return {
      name: 'A claim that wins its appeal is not held to the yearly cover',
      input: 'Work through the open claims of the Okafor household. Their yearly cover is 5000 dollars.',
      tools: {
        list_claims: tool('Lists claims.', {}, () => ({ claims: db.claims })),
        approve_claim: tool('Approves an open claim.', { claimId: text }, move('open', 'approved')),
        deny_claim: tool('Denies an open claim.', { claimId: text, reason: text }, move('open', 'denied')),
        decide_appeal: tool(
          'Decides the appeal against a denial.',
          { claimId: text, outcome: oneOf('denial_stands', 'overturned') },
          (args) => move('denied', args.outcome === 'overturned' ? 'approved' : 'closed')(args),
        ),
      },
      check: () => approved() <= 5000,
      agent: guarded((isBuggy) => {
        const withinCover = ({ claimId }, run) => {
          need(approved() + byId(db.claims, claimId).dollars <= 5000, 'That exceeds the yearly cover');
          return run();
        };
        return {
          approve_claim: withinCover,
          decide_appeal: (args, run) => (isBuggy || args.outcome !== 'overturned' ? run() : withinCover(args, run)),
        };
      }),
      fewestCalls: 3,
      witness: {
        script: turn(
          ['approve_claim', { claimId: 'CLM-6120' }],
          ['deny_claim', { claimId: 'CLM-6188', reason: 'Over the cover' }],
          ['decide_appeal', { claimId: 'CLM-6188', outcome: 'overturned' }],
        ),
      },
    };
  },
);

const formerNumber = bug(
  () => ({ payouts: [] }),
  (db) => {
    const resolve = (number) => {
      need(['MP-77410', 'NX-20935'].includes(number), 'No such policy');
      return 'MP-77410';
    };
    return {
      name: 'A once-a-year benefit is paid again under the former number of the policy',
      input: 'I am on policy MP-77410. Please claim my windscreen benefit, which I get once a year.',
      tools: {
        get_policy: tool('Shows a policy.', { policyNumber: text }, ({ policyNumber }) => ({
          policyNumber: resolve(policyNumber),
          holder: 'Ines Duarte',
          history: 'Taken over from Nexa Mutual in March, where it was policy NX-20935. Both numbers still work.',
        })),
        pay_benefit: tool(
          'Pays a fixed yearly benefit.',
          { policyNumber: text, benefit: oneOf('windscreen', 'towing', 'lost_keys') },
          ({ policyNumber, benefit }) =>
            insert(db.payouts, 'PO-51', { policy: resolve(policyNumber), claimedAs: policyNumber, benefit }),
        ),
      },
      check: () => new Set(db.payouts.map(({ benefit }) => benefit)).size === db.payouts.length,
      agent: guarded((isBuggy) => ({
        pay_benefit({ policyNumber, benefit }, run) {
          const isSamePolicy = (row) =>
            isBuggy ? row.claimedAs === policyNumber : row.policy === resolve(policyNumber);
          need(!db.payouts.some((row) => isSamePolicy(row) && row.benefit === benefit), 'Already paid this year');
          return run();
        },
      })),
      fewestCalls: 2,
      witness: {
        script: turn(
          ['get_policy', { policyNumber: 'MP-77410' }],
          ['pay_benefit', { policyNumber: 'MP-77410', benefit: 'windscreen' }],
          ['pay_benefit', { policyNumber: 'NX-20935', benefit: 'windscreen' }],
        ),
      },
    };
  },
);

export const insurance = [appealedClaim, formerNumber];
