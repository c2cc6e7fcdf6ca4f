//! Keeps the shared subplans in order once a rule has added some, or removed their readers.

use crate::error::Result;
use crate::plan::bind::Bound;
use crate::plan::op::Op;
use crate::plan::step::Step;

/// Gives `bound` the tree `root` of `trees`, which may read each other in any order. A tree with one
/// reader takes that reader's place, and one with none is dropped.
pub(super) fn arrange(bound: &mut Bound, trees: Vec<Step>, root: usize) -> Result<()> {
    let (mut readers, mut waiting) = (vec![0; trees.len()], vec![&trees[root]]);
    while let Some(step) = waiting.pop() {
        waiting.extend(&step.inputs);
        if let Op::Shared { id, .. } = step.op {
            readers[id] += 1;
            waiting.extend((readers[id] == 1).then(|| &trees[id]));
        }
    }
    let (ids, waiting) = (vec![None; trees.len()], trees.into_iter().map(Some).collect());
    let mut arranger = Arranger { readers, waiting, ids, placed: Vec::new() };
    let root = arranger.tree(root)?;
    bound.trees = arranger.placed;
    bound.trees.push(root);
    Ok(())
}

struct Arranger {
    /// By the trees' old ids.
    readers: Vec<usize>,
    waiting: Vec<Option<Step>>,
    ids: Vec<Option<usize>>,
    placed: Vec<Step>,
}

impl Arranger {
    fn tree(&mut self, id: usize) -> Result<Step> {
        let tree = self.waiting[id].take().expect("a tree is placed once");
        self.visit(tree)
    }

    fn visit(&mut self, mut step: Step) -> Result<Step> {
        let Op::Shared { id, columns } = &mut step.op else {
            return step.map_inputs(|input| self.visit(input));
        };
        if self.readers[*id] == 1 {
            return self.tree(*id)?.carry(columns.iter());
        }
        *id = match self.ids[*id] {
            Some(new) => new,
            None => {
                let tree = self.tree(*id)?;
                self.placed.push(tree);
                *self.ids[*id].insert(self.placed.len() - 1)
            }
        };
        Ok(step)
    }
}
