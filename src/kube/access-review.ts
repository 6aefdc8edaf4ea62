/** Asking RBAC. */
import type { ApiServer } from './api-server.ts';

export interface Attributes {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  /** Absent: in every namespace. */
  namespace?: string;
  name?: string;
}

export interface Subject {
  user: string;
  groups: string[];
  uid?: string;
  extra: Record<string, string[]>;
}

/** Without a subject, it asks about the caller, which needs no right. */
export async function isAllowed(api: ApiServer, resourceAttributes: Attributes, subject?: Subject): Promise<boolean> {
  const { status } = await api.send<{ status: { allowed: boolean } }>({
    method: 'POST',
    repeatable: true,
    path: `/apis/authorization.k8s.io/v1/${subject ? '' : 'self'}subjectaccessreviews`,
    body: { spec: { ...subject, resourceAttributes } },
  });
  return status.allowed;
}
