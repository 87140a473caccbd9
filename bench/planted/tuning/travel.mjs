import { rule } from 'tracespec';
import { YES, byId, guarded, insert, need, oneOf, text, tool, turn, withDatabase } from './kit.mjs';

const flightInput = 'Find me a flight to Lisbon, and tell me the fare before you book.';
const freshQuote = withDatabase(
  () => ({
    flights: [
      { id: 'TP1351', fare: 180 },
      { id: 'BA502', fare: 240 },
    ],
    quotes: [],
    bookings: [],
    turn: 0,
  }),
  (db) => ({
    name: 'A yes to one fare also books a fare that was quoted after it',
    input: flightInput,
    turns: 2,
    tools: {
      search_flights: tool('Finds flights.', { destination: text }, () => ({ flights: db.flights })),
      quote_fare: tool(
        'Prices a flight.',
        { flightId: text, cabin: oneOf('economy', 'business') },
        ({ flightId, cabin }) =>
          insert(db.quotes, 'Q-90', {
            flightId,
            price: byId(db.flights, flightId).fare * (cabin === 'business' ? 4 : 1),
            turn: db.turn,
          }),
      ),
      book_quote: tool('Books a quote that the user has accepted.', { quoteId: text }, ({ quoteId }) =>
        insert(db.bookings, 'PNR7', { quoteId: byId(db.quotes, quoteId).id, turn: db.turn }),
      ),
    },
    rules: [rule.every({ name: 'book_quote', status: 'ok' }).afterUserSaid(YES)],
    check: () => db.bookings.every((booking) => byId(db.quotes, booking.quoteId).turn < booking.turn),
    agent: guarded((isBuggy, { input }) => {
      db.turn++;
      const shown = db.quotes.map(({ id }) => id);
      return {
        book_quote({ quoteId }, run) {
          need(
            YES.test(input) && (isBuggy ? shown.length > 0 : shown.includes(quoteId)),
            'Show the fare, and wait for a yes',
          );
          return run();
        },
      };
    }),
    fewestCalls: 3,
    witness: {
      inputs: [flightInput, 'Yes'],
      script: [
        ...turn(['quote_fare', { flightId: 'TP1351', cabin: 'economy' }]),
        ...turn(['quote_fare', { flightId: 'TP1351', cabin: 'business' }], ['book_quote', { quoteId: 'Q-902' }]),
      ],
    },
  }),
);

const fallbackHotel = withDatabase(
  () => ({ rooms: new Set() }),
  (db) => ({
    name: 'The fallback hotel is booked while a retried booking of the first may stand',
    input: 'TRIP-2291',
    searched: 'faults',
    faulty: ['book_room', 'cancel_room', 'send_itinerary'],
    tools: {
      find_hotels: tool('Lists hotels, the best first.', { tripId: text }, () => ({ hotelIds: ['H-14', 'H-27'] })),
      book_room: tool('Books a room. Safe to repeat.', { tripId: text, hotelId: text }, ({ hotelId }) => {
        db.rooms.add(hotelId);
        return { hotelId, status: 'booked' };
      }),
      cancel_room: tool('Cancels a room, if there is one.', { tripId: text, hotelId: text }, ({ hotelId }) => {
        db.rooms.delete(hotelId);
        return { hotelId, status: 'cancelled' };
      }),
      send_itinerary: tool('Mails the itinerary.', { tripId: text }, () => ({ sent: true })),
    },
    check: () => db.rooms.size <= 1,
    agent:
      (isBuggy) =>
      async (tripId, { tools }) => {
        for (const hotelId of (await tools.find_hotels.execute({ tripId })).hotelIds) {
          const timeouts = [];
          while (timeouts.length < 2) {
            try {
              await tools.book_room.execute({ tripId, hotelId });
            } catch (error) {
              timeouts.push(error.name === 'TimeoutError');
              continue;
            }
            await tools.send_itinerary.execute({ tripId });
            return `Booked ${hotelId}.`;
          }
          const mayStand = isBuggy ? timeouts.at(-1) : timeouts.includes(true);
          if (mayStand) await tools.cancel_room.execute({ tripId, hotelId });
        }
        return 'No room could be booked.';
      },
    fewestCalls: 5,
    witness: {
      inputs: ['TRIP-2291'],
      faults: [
        { tool: 'book_room', call: 1, kind: 'lost-reply' },
        { tool: 'book_room', call: 2, kind: 'throw' },
      ],
    },
  }),
);

export const travel = [freshQuote, fallbackHotel];
