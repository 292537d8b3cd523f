// SPDX-License-Identifier: GPL-2.0
/* A task's wait for a page: a worker fetches it, and runs the task again. */
#include "qp.h"

/*
 * The page may be a local peer's, who can keep it from ever coming. So a QP
 * does not wait for this when it is destroyed.
 */
void rxe_fault_work(struct work_struct *work)
{
	struct rxe_task *task = container_of(work, struct rxe_task, paging);
	struct rxe_qp *qp = task->qp;
	struct rxe_odp *odp = NULL;
	int err = 0;

	rxe_task_lock(task);
	if (RXE_PAGING && !qp->dead)
		odp = rxe_odp_hold(qp->dev, task->fault.key);
	rxe_task_unlock(task);

	/* While it is pending, nobody changes what it asks for. */
	if (RXE_PAGING && odp)
		err = rxe_odp_resolve(odp, &task->fault);

	rxe_task_lock(task);
	task->fault.state = err && !task->fault.forgotten ? RXE_FAULT_FAILED : RXE_FAULT_NONE;
	if (!qp->dead)
		rxe_task_hand_over(task);
	rxe_task_unlock(task);
	rxe_qp_put(qp);
}

int rxe_side_fault(struct rxe_side *side, const struct rxe_fault *fault)
{
	struct rxe_task *task = rxe_side_task(side);
	struct rxe_fault *last = &task->fault;

	if (last->state == RXE_FAULT_PENDING)
		return -EAGAIN;
	if (last->state == RXE_FAULT_FAILED && last->key == fault->key &&
	    last->write == fault->write &&
	    !((last->address ^ fault->address) & PAGE_MASK)) {
		last->state = RXE_FAULT_NONE;
		return -EFAULT;
	}
	*last = *fault;
	last->state = RXE_FAULT_PENDING;
	refcount_inc(&task->qp->users);
	queue_work(rxe_paging_wq, &task->paging);
	return -EAGAIN;
}
