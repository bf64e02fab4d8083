interface Task extends Saved {
    void perform();
}
