# The fence.
