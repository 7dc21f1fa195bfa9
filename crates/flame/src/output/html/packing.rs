//! The tree of calls as bytes that compress well. `viewer/page/data/nodes.js` reads them.
//!
//! Nodes are numbered in preorder, so that a subtree is a range. The bytes are varints, a branch at a time: how far
//! back the parent of its first node is, its length, and then a code for the site of each node down to its leaf.

use prost::encoding::encode_varint;

use super::calls::{Node, ROOT};

/// A site calls few others, so its first callees get short codes: their places in its list. Any other site has its
/// index plus this as its code.
const SHORT_CODES: usize = 16;

pub(super) struct Packed {
    pub(super) bytes: Vec<u8>,
    /// Each node's number in preorder.
    pub(super) numbers: Vec<u32>,
}

/// Parents must come before their children.
pub(super) fn pack(nodes: &[Node], site_count: usize) -> Packed {
    let numbers = preorder_numbers(nodes);
    let mut ordered = vec![Node::default(); nodes.len()];
    for (node, &number) in nodes.iter().zip(&numbers) {
        ordered[number as usize] = Node { parent: numbers[node.parent as usize], site: node.site };
    }
    ordered[ROOT as usize].site = site_count as u32;

    let mut callees: Vec<Vec<u32>> = vec![Vec::new(); site_count + 1];
    let mut bytes = Vec::with_capacity(nodes.len());
    let mut first = 1;
    while first < ordered.len() {
        let length = 1 + (first + 1..ordered.len()).take_while(|&at| ordered[at].parent as usize == at - 1).count();
        encode_varint(first as u64 - u64::from(ordered[first].parent), &mut bytes);
        encode_varint(length as u64, &mut bytes);
        for node in &ordered[first..first + length] {
            let caller = ordered[node.parent as usize].site;
            encode_varint(code(&mut callees[caller as usize], node.site) as u64, &mut bytes);
        }
        first += length;
    }
    Packed { bytes, numbers }
}

fn code(callees: &mut Vec<u32>, site: u32) -> usize {
    callees.iter().position(|&callee| callee == site).unwrap_or_else(|| {
        if callees.len() < SHORT_CODES {
            callees.push(site);
        }
        SHORT_CODES + site as usize
    })
}

fn preorder_numbers(nodes: &[Node]) -> Vec<u32> {
    let mut sizes = vec![1; nodes.len()];
    for (index, node) in nodes.iter().enumerate().skip(1).rev() {
        sizes[node.parent as usize] += sizes[index];
    }
    let mut numbers = vec![ROOT; nodes.len()];
    let mut next_child = vec![ROOT + 1; nodes.len()];
    for (index, node) in nodes.iter().enumerate().skip(1) {
        numbers[index] = next_child[node.parent as usize];
        next_child[node.parent as usize] += sizes[index];
        next_child[index] = numbers[index] + 1;
    }
    numbers
}

#[cfg(test)]
mod tests {
    use super::{Node, pack};

    #[test]
    fn numbers_subtrees_as_ranges_and_shortens_a_repeated_call() {
        // The stacks 0;1, 2;0;1 and 0;2, in the order in which they were seen.
        let nodes =
            [(0, 0), (0, 0), (1, 1), (0, 2), (3, 0), (4, 1), (1, 2)].map(|(parent, site)| Node { parent, site });
        let packed = pack(&nodes, 3);
        assert_eq!(packed.numbers, [0, 1, 2, 4, 5, 6, 3]);
        assert_eq!(packed.bytes, [[1, 2, 16, 17].as_slice(), &[2, 1, 18], &[4, 3, 18, 16, 0]].concat());
    }
}
