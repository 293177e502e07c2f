// Ranks in a terminal: node dist/main.js URL SESSION_ID SESSION_TOKEN [grpc-web]

import { createInterface } from "node:readline";
import { createConnectTransport, createGrpcWebTransport } from "@connectrpc/connect-web";
import type { Session } from "./gen/askless/v1/elicitation_pb.js";
import { Voting } from "./voting.js";

const [baseUrl, sessionId, token, protocol] = process.argv.slice(2);
const createTransport = protocol === "grpc-web" ? createGrpcWebTransport : createConnectTransport;
const voting = new Voting(createTransport({ baseUrl }), sessionId, token);

async function act(session: Session, key: string): Promise<Session> {
  if (key === "u") return voting.undo(session);
  if (key === "f") return voting.finish(session);
  if (key === "t") return voting.answer(session, { case: "tie", value: true });
  if (key === "s") return voting.answer(session, { case: "skip", value: true });
  const best = session.query?.alternatives[Number(key) - 1];
  return best ? voting.answer(session, { case: "bestId", value: best.id }) : session;
}

const input = createInterface({ input: process.stdin });
const lines = input[Symbol.asyncIterator]();
let session = await voting.resume();
console.log("Type the number of the best, or t to tie, s to skip, u to undo, f to finish.");
while (session.query) {
  const choices = session.query.alternatives.map(({ label }, at) => `[${at + 1}] ${label}`);
  console.log(`Question ${session.questionsAnswered + 1}: ${choices.join(" ")}`);
  const line = await lines.next();
  if (line.done) process.exit();
  session = await act(session, line.value.trim());
}
input.close();
console.log(`Ranking: ${session.alternatives.map(({ label }) => label).join(", ")}`);
