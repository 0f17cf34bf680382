import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SFNClient } from '@aws-sdk/client-sfn';
import { updateAthenaListing } from '../../shared/adapters/aws/athena.ts';
import { awsErrorName } from '../../shared/adapters/aws/call.ts';
import { s3Settings } from '../../shared/adapters/aws/clients.ts';
import { dynamoLedger } from '../../shared/adapters/aws/dynamodb.ts';
import { isExecutionAlive } from '../../shared/adapters/aws/executions.ts';
import { TABLE_ATTRIBUTES } from '../../shared/adapters/aws/names.ts';
import { s3Objects } from '../../shared/adapters/aws/s3.ts';
import { messageOf, UsageError } from '../../shared/core/errors.ts';
import { objectKeys, serviceIn } from '../../shared/core/layout.ts';
import type { Runtime } from '../../shared/core/ports/runtime.ts';
import type { Stores } from '../../shared/core/ports/stores.ts';
import { leaseKey, leaseName } from '../../shared/run/lease.ts';
import { isLocalOwnerAlive } from '../local-owner.ts';
import { localRuntime } from '../local-runtime.ts';
import type { Target } from '../target.ts';
import { withAnnouncements } from './announcements.ts';
import { allDeployments, type Deployment, findDeployment, type Place } from './deployments.ts';
import { routedStores } from './routed-stores.ts';
import { blameCredentials, openSession, type Session } from './session.ts';

/** For `--data s3://BUCKET --table NAME`: this machine does the work, and AWS keeps it. */
export async function bucketTarget(place: Place, sourceName = 'lastpage'): Promise<Target> {
  const session = await openSession();
  const stores = storesOn(session)(place);
  await requireStores(stores, place, sourceName);
  return {
    runtime: withAnnouncements(runtimeOver(session, stores), place.bucket),
    locate: (key) => `s3://${place.bucket}/${key}`,
    flags: ['--data', `s3://${place.bucket}`, '--table', place.table],
  };
}

/** For `--aws`. */
export async function deployedTarget(sourceName: string | undefined): Promise<Target> {
  const session = await openSession();
  return targetOf(session, sourceName ? [await findDeployment(session, sourceName)] : await allDeployments(session));
}

export function targetOf(session: Session, deployments: Deployment[]): Target {
  const storesAt = storesOn(session);
  const stores = routedStores(new Map(deployments.map((deployment) => [deployment.source, storesAt(deployment)])));
  const bucketOf = (name?: string): string | undefined => deployments.find(({ source }) => source === name)?.bucket;
  const announceDataset = (source: string): Promise<void> =>
    updateAthenaListing(stores.objects, source, bucketOf(serviceIn(source)) as string);
  const locate = (key: string): string => {
    const bucket = bucketOf(serviceIn(key));
    return bucket ? `s3://${bucket}/${key}` : `the region ${session.region}`;
  };
  return { runtime: { ...runtimeOver(session, stores), announceDataset }, locate, flags: ['--aws'] };
}

function storesOn(session: Session): (place: Place) => Stores {
  const s3 = new S3Client({ ...s3Settings(), ...session });
  const dynamo = new DynamoDBClient(session);
  return ({ bucket, table }) => ({ objects: s3Objects(s3, bucket), ledger: dynamoLedger(dynamo, table) });
}

/** A run from this machine and a deployed one may share the stores, so a lease's owner can be of either kind. */
function runtimeOver(session: Session, stores: Stores): Runtime {
  const stepFunctions = new SFNClient(session);
  return localRuntime({
    ...stores,
    // One works while the other waits for S3.
    sizes: { branches: 2 },
    isAlive: async (owner) => isLocalOwnerAlive(owner) ?? isExecutionAlive(stepFunctions, owner),
  });
}

/** A wrong name is wrong usage, and is told at once. Inside a run it would be retried as a failure of the store. */
async function requireStores({ objects, ledger }: Stores, { table }: Place, source: string): Promise<void> {
  try {
    await objects.get(objectKeys.latest(source));
    await ledger.get(leaseKey(source, leaseName(undefined)));
  } catch (error) {
    const name = awsErrorName(error);
    if (name === 'NoSuchBucket' || name === 'ResourceNotFoundException') throw new UsageError(messageOf(error));
    if (name !== 'ValidationException') blameCredentials(error);
    const { partition, sort } = TABLE_ATTRIBUTES;
    throw new UsageError(
      `${table} cannot be the table: ${messageOf((error as Error).cause)}. --table needs one whose partition key is the string ${partition} and whose sort key is the string ${sort}.`,
    );
  }
}
